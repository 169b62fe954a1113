#include "detect/builtin/builtin.h"

namespace sordino::detect {

const std::string_view kCredentialRules = R"rules(
base62 = [A-Za-z0-9]
base64url = [A-Za-z0-9_-]

# Private keys in PEM, whole or cut off, and JSON web tokens.
CREDENTIAL = -----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?!-----)[\s\S])*
  (?:-----END [A-Z ]*-----)?
CREDENTIAL = \beyJ(?&base64url){8,}\.(?&base64url){8,}\.(?&base64url)*

# Keys whose issuer gives them a prefix.
CREDENTIAL = \b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:sk|pk|rk)_(?:live|test)_(?&base62){10,}
  |(?:sk-|gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|xox[abeprs]-|AIza|ya29\.|whsec_|SG\.)
  (?:(?&base64url)|\.(?=\w)){16,})

# Values that a header, an address or the words before them give away.
CREDENTIAL = (?<=\b(?:Bearer|Authorization: (?:Basic|[Tt]oken)) )[\w.~+/=-]{8,}
CREDENTIAL = (?<=://[^\s:/@]*:)[^\s/@]+(?=@)
password = (?i)(?:pass(?:word|wd|phrase|code)|pwd)
key_name = (?i)(?:(?:api|access|secret|private|auth|license)[ _-]?(?:key|token)|secret|_token)
assigned = ["']?(?&space)?(?:[:=]|=>|:=)(?&space)*
CREDENTIAL = (?<=(?:(?&password)|(?&key_name))(?&assigned))(?![:=>"'])\S{4,}
CREDENTIAL = (?<=(?:(?&password)|(?&key_name))(?:(?&assigned)| is )["'])[^"'\n]+(?=["'])
CREDENTIAL = (?<=(?&password) (?:is|was):? )(?!["'])\S*[^\s.,;]
CREDENTIAL = (?<=(?:(?&password)|(?&key_name)) (?:is )?)(?=\S*\d)\S{5,}[^\s.,;]
CREDENTIAL = (?<=\b(?i:pin|cvv2?|cvc|otp|passcode|(?:security|verification|access|door) code)
  (?&is))\d{3,8}\b
)rules";

}  // namespace sordino::detect
