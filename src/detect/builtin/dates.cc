#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kDateAndAmountRules = R"rules(
small_number = (?i)(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve
  |(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)
number_in_words = (?&small_number)(?:[ -](?&small_number))?
  (?: (?:hundred|thousand|million)){0,2}
figure = \d(?:\d|[.,](?=\d)|(?&space)(?=\d{3}\b))*
number = (?:(?&figure)|(?&number_in_words))

age = (?:1?\d?\d|(?&number_in_words))
AGE = \b(?&age)(?:[ -]years?[ -]old| years of age| ?y/?o)\b
AGE = \bage of (?&age)(?&closes)
AGE = (?<=\b(?i:aged?:?|age is|turn(?:s|ed|ing)?|I(?&apostrophe)m|I am) )(?&age)(?&closes)

month = (?i:january|february|march|april|may|june|july|august|september|october
  |november|december|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)
day = [0-3]?\d(?:st|nd|rd|th)?
days = (?&day)(?:(?:, |,? and | to | or | ?[-–] ?)(?&day)){0,3}
year = (?:1[89]|20)\d\d
clock = [0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?
meridiem = (?&space)?(?i:[ap]\.m\.|[ap]m\b)
day_and_month = (?&days)(?:\s|-| of )(?&month)
DATE_TIME = \b(?:(?&day_and_month)(?:, | and | to |/)){0,3}(?&day_and_month)
  (?:(?:,?\s|-)\d{4}|-\d\d)?\b
DATE_TIME = \b[Bb]etween (?:(?&day)|(?&day_and_month)(?: (?&year))?) and (?&day_and_month)\b
DATE_TIME = \b(?&month)\s(?:(?&days)(?:,?\s\d{4})?|(?:of )?\d{4})\b
DATE_TIME = (?&opens)(?:\d{4}[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}
  |[0-3]?\d/[0-3]?\d/\d\d)(?:[T ](?&clock)(?:Z|[+-]\d\d:?\d\d)?)?(?&closes)
DATE_TIME = \b(?:(?&clock)(?:(?&meridiem)|\b)|[01]?\d(?:\.[0-5]\d)?(?&meridiem))
DATE_TIME = (?<!\w|\d[.,])(?&year)(?:s|(?: ?[-–/] ?| to | and )(?:(?&year)|\d\d))?(?!\w|[.,]\d)
DATE_TIME = \b(?:(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?|(?!May\b)(?&month_name))\b
DATE_TIME = \b(?i:spring|summer|autumn|fall|winter|early|late|mid|end|beginning)(?:[ -]| of )
  (?:(?&month_name) )?(?&year)\b
period = (?&number)(?: and a half)?[ -](?:year|month|week|day)s?
DATE_TIME = \b(?&period)(?:(?:,| and|, and) (?&period)){0,2}\b(?:(?&apostrophe)s?(?= ))?

currency_code = (?:USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|ZAR|KRW|SGD|HKD|RUB|RUR|UAH
  |TRY|TRL|PLN|CZK|HUF|RON|BGN|SEK|NOK|DKK|ISK|DEM|FRF|ITL|ATS|NLG|BEF|ESP|FIM|GRD|CYP|BTC)
currency = (?i:dollars?|euros?|pounds?(?: sterling)?|yen|yuan|francs?|rupees?|pesos?|ro?ubles?
  |liras?|lire|z[lł]otys?|kron(?:a|or|e|er)|korun[ay]s?|forints?|marks|schillings?|dinars?|cents)
amount = (?&number)(?:(?&space)(?:million|billion|thousand)|[kKmM]|bn)?
MONEY = (?:[$€£¥₹₽₺₩]|\b(?&currency_code))(?&space)?(?&amount)\b
MONEY = \b(?&amount)(?&space)?(?:[€₽₺]|(?&currency_code)\b
  |(?:(?&capitalized) ){0,2}(?&currency)\b(?: \([A-Z]{3}\))?)
)rules";

}  // namespace sordino::detect
