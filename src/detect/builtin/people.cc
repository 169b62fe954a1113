#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kPeopleRules = R"rules(
initial = \p{Lu}\.(?:-?\p{Lu}\.){0,2}
name_part = (?:(?&initial)|(?!(?&function_word))(?&capitalized)|\p{Lu}\b)
name = (?&particles)(?&name_part)(?:(?&space)(?&particles)(?&name_part)){0,4}
lower_name = (?&content_word)(?: \p{L}\.?)?(?: (?&content_word))?
honorific = (?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof|Professor|Mme|Mlle|Herr|Frau|Rev|Dame|Lady|Lord|Sir)\.?
PERSON = \b(?&honorific)(?&space)(?&name)
PERSON = \b(?:mr|mrs|ms|dr)\.? (?&lower_name)
PERSON = (?<=\b(?i:(?:my|his|her|first|last|full|maiden|given|family) name(?: is| was|\?)
  |^name:|surname:?(?: is)?|calls? me|directed by:?|written by:?|signed by)(?&space)+)
  (?:(?&name)|(?&lower_name))
PERSON = (?<=\b(?:Dear|Hi|Hello|named|(?:was|is) called) )(?&name)
PERSON = \b(?&capitalized) \p{Lu}\. (?&capitalized)
PERSON = \b(?&capitalized)(?= et al\b)
PERSON = \b(?&content_word) [b-hj-w]\. (?&content_word)(?<=^\P{Lu}*)(?=\P{Lu}*$)

legal_form = (?:Inc|Incorporated|Corp|Corporation|Co|Company|LLC|LLP|Ltd|Limited|PLC|plc|GmbH|AG
  |Group|Holdings|Partners|Associates|Solicitors|Technologies|and Sons)\b
ORGANIZATION = \b(?&name),? (?&legal_form)(?:(?<=Inc|Corp|Co|Ltd)\.)?
institution = (?:University|College|School|Hospital|Clinic|Prison|Bank|Church|Party|Association
  |Union|Foundation|Institute|Society|(?:District|Regional|County) Court)
ORGANIZATION = \b(?:(?!(?&function_word))(?&capitalized) ){1,4}(?&institution)\b
  (?: \(\p{Lu}[^()\n]{1,40}\))?
ORGANIZATION = \b(?!(?&function_word))(?&capitalized) (?:police station|prison|hospital|school)\b
ORGANIZATION = (?<=\b(?i:work(?:s|ed|ing)? (?:for|at)|employed (?:by|at)) )
  (?:(?&name)|(?&content_word)(?= as |[.,]|$))

# Occupations: after "works as", or alone on a line below a name.
occupation = \p{L}{2,}(?:er|or|ist|ian|ant|ent|man|ive|eer)\b|(?i:clerk|nurse|midwife|chef|cook
  |pilot|judge|analyst|architect|engineer|mechanic|secretary|guard|aide|coach)\b
TITLE = (?<=\b(?i:work(?:s|ed|ing)?|employed|job)(?: (?:for|at) [^\n.]{1,40})? as (?:an? )?)
  (?&any_name)
TITLE = (?<=^(?&word)(?: (?&word)\.?){1,3}\r?\n\s*)^(?:(?&word),? ){0,4}(?&occupation)$
TITLE = (?<=\b(?:[Hh]e|[Ss]he|I|who) (?:is|was|am) an? )(?:(?&content_word) )?(?&occupation)

NRP = \b(?i:(?:christian|catholic|protestant|muslim|sunni|shia|shiite|hindu|buddhist|sikh|jew|mormon
  |atheist|agnostic|democrat|republican|communist|socialist)s?|jewish
  |jehovah(?&apostrophe)s witness(?:es)?)\b
demonym = \p{Lu}\p{Ll}+(?:ish|an|ese|ch|i|ot|ek|ic|ist)
NRP = \b(?&demonym)(?:-(?&demonym)| (?:national|citizen)s?| (?:origin|descent|nationality))\b
NRP = \b(?i:white|black)(?= (?:m[ae]n|wom[ae]n|people|person|male|female|or|and)\b)
  (?<=(?:is|am|are|was|a|as|being) \w+)

MEDICAL_CONDITION = \b(?!\w*gnosis|nostalgia)\p{L}{3,}(?:itis|osis|algia|opathy|a?emia|plegia
  |phrenia|noma)\b
MEDICAL_CONDITION = (?<=\b(?:diagnosed with|suffer(?:s|ed|ing)? from) (?:an? )?)(?&any_name)
MEDICAL_CONDITION = \b(?:fracture|amputation) of (?:the|his|her|my) (?:\d+\w\w )?(?&any_name)
)rules";

const std::string_view kGroupNameRules = R"rules(
NRP = \b\p{Lu}\p{Ll}+(?:ish|ese|(?:[eiauclrd]an|ist|ite)s?)\b
NRP = \b(?:(?:Arab|Nord|Islam|Hispan|Slav|Celt|Iceland|German|Balt|Turk|Gael|Democrat)ic|(?:Israel|Iraq
  |Pakistan|Saud|Somal|Tha|Kuwait|Yemen|Oman|Qatar|Emirat|Bahrain|Nepal|Bengal|Bangladesh|Punjab
  |Azerbaijan|Azer|Maor|Hind|Fars|Naz|Suf|Alev)i)s?\b
NRP = \b(?:French|Dutch|Welsh|Czech|Greek|Swiss|German|Roman?|Cuban|Kenyan|Libyan|Tibetan|Afghan
  |Paraguayan|Uruguayan|Guatemalan|Bhutanese|Saharan|Arab|Kurd|Turk|Pole|Dane|Swede|Finn|Scot|Briton
  |Serb|Croat|Slav|Slovak|Slovene|Basque|Cypriot|Spaniard|Filipino|Latin[oa]|Tamil|Uzbek|Kazakh|Uyghur
  |Chechen|Tatar|Berber|Gypsy|Tory|Tories|Conservative|Liberal|Labour|Orthodox|Quaker)s?\b
)rules";

}  // namespace sordino::detect
