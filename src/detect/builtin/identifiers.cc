#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kIdentifierRules = R"rules(
hex = [0-9a-fA-F]
host = \w(?:[\w-]|\.(?=\w))*
EMAIL_ADDRESS = \w(?:[\w.%+'-]*[\w-])?@(?&host)\.\p{L}{2,}

url_rest = [^\s<>"“”`]*[\w/=#]
URL = \b(?i:(?:https?|ftps?|wss?)://|www\.)(?&url_rest)
URL = \b(?&host)\.(?:com|org|net|edu|gov|mil|info|biz|io|ai|dev|app|eu|uk|de|fr|nl|ru|cn|jp|br|au
  |ca|ch)\b(?:\.[a-z]{2}\b)?(?:/(?&url_rest))?

in_iban = [A-Za-z0-9][ -]?
IBAN_CODE = \b(?=[A-Za-z]{2}\d\d ?[A-Za-z0-9]{4})(?:
  (?&iban15)(?&in_iban){14}|(?&iban16)(?&in_iban){15}|(?&iban17)(?&in_iban){16}
  |(?&iban18)(?&in_iban){17}|(?&iban19)(?&in_iban){18}|(?&iban20)(?&in_iban){19}
  |(?&iban21)(?&in_iban){20}|(?&iban22)(?&in_iban){21}|(?&iban23)(?&in_iban){22}
  |(?&iban24)(?&in_iban){23}|(?&iban25)(?&in_iban){24}|(?&iban26)(?&in_iban){25}
  |(?&iban27)(?&in_iban){26}|(?&iban28)(?&in_iban){27}|(?&iban29)(?&in_iban){28}
  |(?&iban30)(?&in_iban){29}|(?&iban31)(?&in_iban){30}|(?&iban32)(?&in_iban){31}
  |(?&iban33)(?&in_iban){32}|(?&iban34)(?&in_iban){33})[A-Za-z0-9]\b

# Any issuer's prefix: new ones keep appearing.
in_card = \d(?:[ .-](?=\d{3})|(?<=\d{4})[ -](?=\d\d?\b))?
CREDIT_CARD = (?<![\d+]|\d\.)(?=\d{4})(?:
  (?&luhn12)(?&in_card){11}|(?&luhn13)(?&in_card){12}|(?&luhn14)(?&in_card){13}
  |(?&luhn15)(?&in_card){14}|(?&luhn16)(?&in_card){15}|(?&luhn17)(?&in_card){16}
  |(?&luhn18)(?&in_card){17}|(?&luhn19)(?&in_card){18})\d(?!\d)

CRYPTO = \b(?:[13](?=\w*[A-Z])[1-9A-HJ-NP-Za-km-z]{25,34}|bc1[02-9ac-hj-np-z]{25,87}
  |0x(?&hex){40})\b

octet = (?:25[0-5]|2[0-4]\d|[01]?\d?\d)
ipv4 = (?&octet)(?:\.(?&octet)){3}
hextets = (?&hex){1,4}(?::(?&hex){1,4}){0,6}
IP_ADDRESS = (?<!\w|\d\.)(?&ipv4)(?!\w|\.\d)
IP_ADDRESS = (?<![\w:])(?=[\w:]*\d)(?:(?&hex){1,4}(?::(?&hex){1,4}){7}|(?&hextets)::(?&hextets)?
  |::(?&hextets))(?![\w:])
MAC_ADDRESS = \b(?:(?&hex){2}(?:[:-](?&hex){2}){5}|(?&hex){4}(?:\.(?&hex){4}){2})\b

# National numbers with a shape of their own.
US_ITIN = (?&opens)9\d\d[ -](?:5\d|6[0-5]|7\d|8[0-8]|9[0-24-9])[ -]\d{4}(?&closes)
US_SSN = (?&opens)\d{3}(?:-\d\d-| \d\d |\.\d\d\.)\d{4}(?&closes)
UK_NINO = \b[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b
ES_NIE = \b[XYZ]-?\d{7}-?[A-Z]\b
ES_NIF = \b\d{8}-?[A-Z]\b
IT_FISCAL_CODE = \b[A-Z]{6}\d\d[A-EHLMPR-T]\d\d[A-Z]\d{3}[A-Z]\b
IT_IDENTITY_CARD = \b[A-Z]{2}\d{5}[A-Z]{2}\b
FI_PERSONAL_IDENTITY_CODE = \b[0-3]\d[01]\d{3}[-+A-FU-Y]\d{3}[0-9A-Y]\b
KR_RRN = (?&opens)\d\d[01]\d[0-3]\d-[1-8]\d{6}(?&closes)
SG_NRIC_FIN = \b[STFGM]\d{7}[A-Z]\b
IN_PAN = \b[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]\b
IN_VOTER = \b[A-Z]{3}\d{7}\b
IN_VEHICLE_REGISTRATION = \b[A-Z]{2}\d\d[A-Z]{1,3}\d{4}\b
MEDICAL_LICENSE = \b[A-HJ-MPR-UX][A-Z9](?&dea)\d{7}\b

# Those that only a word before them tells apart.
near = [^\d\n]{0,24}\b
document = (?=[A-Z-]*\d)[A-Z0-9][A-Z0-9-]{3,18}[A-Z0-9]\b
US_SSN = (?<=\b(?i:ssn|social security)(?&near))\d{9}\b
US_PASSPORT = (?<=\b(?i:passport)(?&near))(?=\w{6})(?&document)
US_DRIVER_LICENSE = (?<=\b(?i:driv(?:er(?&apostrophe)?s?|ing) licen[cs]e|DL)(?&near))(?=[\w-]{5})
  (?i:(?=[a-z-]*\d)[a-z0-9][a-z0-9-]*[a-z0-9]\b)
US_BANK_NUMBER = (?<=\b(?i:account|acct|checking|savings)(?&near))\d{8,17}\b
IN_AADHAAR = (?<=\b(?i:aadhaa?r)(?&near))\d{4}[ -]?\d{4}[ -]?\d{4}\b
IT_VAT_CODE = (?<=\bIT|\b(?i:iva|vat)(?&near))(?&luhn11)\d{11}\b

# Telephone numbers, where they cannot be anything else.
extension = (?:(?&space)?(?:x|ext\.?)(?&space)?\d{1,6})?
phone_digit = (?:[ \xA0./-]|\) ?| ?\()?\d
PHONE_NUMBER = (?<![\w+])(?:\(?\+|\b00(?=[1-9]))\d(?&phone_digit){7,15}(?&extension)(?!\d)
PHONE_NUMBER = (?&opens)(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}(?&extension)(?&closes)
PHONE_NUMBER = (?<=\b(?i:(?:tele)?phone|tel\.?|mobile|cell|fax|call(?: me| us)?(?: at| on)?)(?&is))
  \(?\d(?&phone_digit){6,14}(?&extension)(?!\d)

# Those that their check digits tell apart.
UK_NHS = (?&opens)(?&nhs)\d{3}[ -]?\d{3}[ -]?\d{4}(?&closes)
PL_PESEL = (?&opens)(?&pesel)\d{4}[0-3]\d{6}(?&closes)
AU_ABN = (?&opens)(?&abn)\d\d ?\d{3} ?\d{3} ?\d{3}(?&closes)
AU_MEDICARE = (?&opens)(?&medicare)[2-6]\d{3} ?\d{5} ?\d(?&closes)
ABA_ROUTING_NUMBER = (?&opens)(?&aba)[0-36-8]\d{8}(?&closes)
AU_TFN = (?&opens)(?&tfn)\d{3} ?\d{3} ?\d{3}(?&closes)
AU_ACN = (?&opens)(?&acn)\d{3} ?\d{3} ?\d{3}(?&closes)
)rules";

const std::string_view kCatchAllRules = R"rules(
# Any long string that mixes digits with both cases, or is all hex.
CREDENTIAL = (?<![\w+])(?=[\w+]*\d)(?=[\w+]*[a-z][A-Z])(?=[\w+]*\d[A-Za-z])[A-Za-z0-9+]{24,}
  [A-Za-z0-9+/]*={0,2}
CREDENTIAL = \b(?=\d*[a-fA-F])[0-9a-fA-F]{32,}\b

# Seven or more digits in groups, but not a range of years.
PHONE_NUMBER = (?<!\w|\d[ .,-])(?!(?:19|20)\d\d[ -](?:19|20)\d\d\b|\d{4}-\d\d-\d\d\b)
  (?=\(?\d(?&phone_digit){6})(?:\(\d{1,5}\) ?)?\d{1,5}(?:[ -]\d{2,8}){1,5}(?&extension)(?&closes)
PHONE_NUMBER = (?&opens)(?:0\d(?:\.\d\d){4}|\(\d{1,5}\) ?\d{5,8}|\d{10,11}(?&extension))(?&closes)

# Case, order, account and serial numbers of any kind.
ID_NUMBER = \b(?&hex){8}(?:-(?&hex){4}){3}-(?&hex){12}\b
ID_NUMBER = (?<!\w|\d[.,])(?:\d{6,}|\d+(?:/\d+){1,3}(?<=\d\d/\d\d|\d{3})|\d{4}(?:[ -]\d{4}){2,4})\b
ID_NUMBER = \b(?=[\w-]*\d{4})(?=[\d-]*[A-Z])[A-Z0-9](?:[A-Z0-9]|[-/](?=[A-Z0-9]))*\b
ID_NUMBER = (?:\b[Nn]os?\.|№)(?&space)?\d{3}(?:\w|[./-](?=\w))*
ID_NUMBER = (?<=\b(?i:id|account|order|invoice|ticket|case|policy|reference|serial|badge|locker
  |member|customer|employee|patient)(?&is))(?=[\w-]*\d{3})\w(?:\w|-(?=\w))*
)rules";

}  // namespace sordino::detect
