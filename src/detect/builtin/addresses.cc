#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kAddressRules = R"rules(
house = \d{1,6}[A-Za-z]?(?:[-/]\d{1,4})?\b
street_word = (?!(?&month_name)\b)(?:(?&capitalized)|\p{Lu}\p{Ll}?\.|\d{1,3}(?:st|nd|rd|th))
street_name = (?&street_word)(?: (?&particles)(?&street_word)){0,3}
any_name = (?&content_word)(?: (?&content_word)){0,2}

# The kind of street follows its name, comes before it, or is joined to it.
kind_after = (?i:street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|terrace|crescent
  |highway|hwy|parkway|pkwy)\b
capitalized_kind = (?:Way|Place|Pl|Square|Sq|Close|Ct|Court|Circle|Row|Walk|Gardens|Grove|Hill|Park
  |Plaza|Trail|Loop|Alley|Mews|Quay|Broadway|Str)\b
kind_before = (?i:(?:rue|avenue|boulevard|chemin|impasse|allée|quai|viale|corso|piazza|calle|paseo
  |avenida|carrer|carretera|camino|rua|rúa|travessa|praça|estrada|ulica|aleja|strada|jalan)\b
  |(?:av|avda|ul|bd)\b\.?)|(?:Via|Place|Plaza|Route)\b
kind_joined = (?i:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|damm|straat|laan|plein|gracht|vej|gade
  |stræde|vei|veien|vegen|gata|gatan|vägen|katu|tie|kuja|braut|vegur|stræti|ova|ská|ulica|cesta
  | (?:u\.|út|utca|tér|krt\.|rkp\.|tee|põik|iela|sokak|caddesi))
unit = (?i:(?:apt|apartment|suite|ste|unit|flat|floor|bldg)\.? ?#?\d{1,5}[a-z]?
  |(?:p\.? ?o\.? )box \d{1,6})\b
street = (?:(?&house),? (?:(?&any_name) (?&kind_after)|(?&street_name) (?&capitalized_kind))
  (?: (?:North|South|East|West|[NS][EW]?|[EW])\b)?
  |(?&house),? (?&kind_before) (?:(?&word) ){0,2}(?&word)
  |(?&kind_before) (?:(?&word)\.? ){0,3}(?&word),? (?&house)
  |(?:(?&street_word) ){0,2}\p{L}{2,}(?&kind_joined) (?&house)\.?
  |(?&street_name) (?&house)\.? (?&kind_after)
  |(?&house) (?&street_name) (?&house))

# A name and a number are a street too, when a cue or a unit says so.
address_cue = (?i:address(?:es)?(?: is| to|:|\?)?|(?:live[sd]?|living|resid(?:es?|ing)) (?:at|on)
  |(?:located|office is|meet (?:me|us|you)|arrived?) at|(?:sen[dt]|return|deliver|ship|mail)\w* to)
bare_street = (?:(?&house) (?&street_name)|(?&street_name) (?&house)\.?
  |(?&house) (?&any_name) (?&house))
cued_street = (?<=\b(?&address_cue)\s+(?:(?&capitalized) and )?)(?&bare_street)

# Then come the unit, town, region, country and postcode, in any order.
gap = (?:[ ,]|\r?\n[ >]*){1,3}
place = (?:(?&unit)|(?&capitalized)|\((?&capitalized)\)|(?&particle)\b|\d{2,6}(?:-\d{3,4})?\b
  |\d[A-Z]{2}\b|[A-Z]{1,2}\d[A-Z\d]?\b|\d[A-Z]\d\b)
places = (?:(?&gap)(?&place)){0,10}
last_words = (?<!\d{5})(?:(?&gap)(?&content_word)){1,5}(?: \d{3,6})?(?=[.?!]|$)
before_street = (?:(?:(?&unit)|(?&house)),? ){0,2}
STREET_ADDRESS = \b(?&before_street)(?:(?&street)|(?&cued_street))(?&places)
  (?:(?<=(?&unit)(?&places))(?&last_words)|(?=,)(?&last_words))?
STREET_ADDRESS = \b(?:(?&house) ){0,2}(?:(?:(?&street_word)|(?&house))\.? ?){0,5}(?&gap)?(?&unit)
  (?&places)(?&last_words)?

# Crossings, and the addresses of the US forces.
STREET_ADDRESS = \b(?&capitalized) and (?=(?&street)|(?&cued_street))
STREET_ADDRESS = \b(?i:(?:the )?(?:corner|intersection) of) (?=[\p{Lu}\d]|(?&kind_before)|\S+ \d)
  (?:[\w.'’-]+ ){1,6}and (?:(?&particle) )?(?&word)(?: (?&content_word)){0,2}
STREET_ADDRESS = \b(?i:(?:(?:psc|unit|cmr) \d+,? box \d+|us(?:s|ns|nv|cgc) [\w'’-]+)[\s,]+
  [adf]po,? a[aep] \d{5})\b
STREET_ADDRESS = \b(?&street_name) (?:Street|Road|Avenue|Boulevard|Lane)\b

ZIP_CODE = (?<=\b(?i:zip|postal|post ?code)(?&is))(?i:[a-z]{0,2}\d\w*(?:[ -]\d\w*)?)
ZIP_CODE = \b(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d|\d{5}-\d{4})\b
ZIP_CODE = (?<=\b(?:in (?&street_name)|[A-Z]{2}) )(?:\d{4,5}(?:-\d{3})?|\d{3} \d\d)(?&closes)

LOCATION = \b(?:(?i:north|south|east|west)ern|(?:District|Borough|County|City) of) (?&capitalized)
LOCATION = (?<=\b(?i:(?:live[sd]?|living|born|grew up|based|settled) in|originally from
  |moved (?:here )?(?:from|to)) )(?&content_word)(?: (?&capitalized)){0,3}
)rules";

}  // namespace sordino::detect
