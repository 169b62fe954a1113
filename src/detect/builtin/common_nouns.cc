#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kCommonNounRules = R"rules(
link = (?:of|for|on|and|against|relating to)(?: the)?
title_rest = (?: (?&link) (?&capitalized)(?:,? (?&capitalized)){0,3}){0,4}
# A name that is taken away takes its quotation marks along.
lead = [“"(]?\b
trail = \b(?:(?&apostrophe)s)?[”",)]{0,2}

# Laws and treaties, and the parts of any document.
law = (?:Act|Code|Convention|Treaty|Charter|Constitution|Regulations?|Directive|Statute|Ordinance
  |Decree|Covenant|Protocol|Rules|Amendment)
COMMON = (?&lead)(?:(?&capitalized) (?:of )?){0,4}(?&law)(?! (?!No\b)\p{Lu}\p{Ll})(?&title_rest)
  (?&trail)
COMMON = (?&lead)(?:Articles?|Sections?|Chapter|Title|Rule|Protocol|Annex|Appendix|Schedule|Part|Law
  |Paragraph|Table|Figure)(?:(?&space)No\.?)?(?:(?&space)(?:\d+|[IVX]+))?(?! \p{Lu}\p{Ll})(?&trail)

# Arms of the state, unless a place or another name says which one.
body = (?:Government|Courts?|Tribunal|Commission|Committee|Chamber|Council|Parliament|Senate|Congress
  |Cabinet|Ministry|Minister|Department|Directorate|Office|Board|Authority|Agency|Registry|Section
  |Division|Police|Prosecutor|Secretary|President|State|Agent|House)
modifier = (?:Supreme|High|Grand|Constitutional|Administrative|Federal|National|Regional|District
  |City|County|Crown|Civil|Criminal|Public|General|State|Security|Social|Foreign|Home|Appeals?
  |Appellate|European|International|Immigration|Employment|Labour|Tax|Military|Law|Legal|First
  |Second|Third|Fourth|Fifth|Human|Rights|Commonwealth|Justice|Cassation|Instance|Lords|Commons
  |Representatives|Ministers|Affairs)
named = (?!(?:The|A|An|In|On|By)\b)(?&capitalized)(?&apostrophe)?s?
COMMON = (?&lead)(?<!\b(?&named) )(?:(?&modifier) (?:and )?){0,4}(?&body)
  (?: (?:(?&link) )?(?:(?&modifier)|(?&body))){0,4}(?! (?:(?:of|for) )?\p{Lu})(?&trail)
COMMON = (?&lead)(?<!\b(?&named) )(?:(?&modifier) ){0,2}(?:Ministry|Minister|Directorate|Secretary
  |Department|Committee)(?= (?:of|for) )(?&title_rest)(?&trail)

# Words that are capitalized only by their place.
COMMON = \b(?:I|The|A|An|My)\b(?![ .-]+\p{Lu}|\.)
)rules";

}  // namespace sordino::detect
