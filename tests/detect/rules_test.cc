#include <gtest/gtest.h>

#include "marking.h"

namespace sordino {
namespace {

void ExpectAll(std::initializer_list<std::string_view> cases) {
  static const auto rules = RulesOf();
  for (const std::string_view marked : cases) ExpectMarks(*rules, marked);
}

std::string Refusal(const DetectOptions& options) {
  const Result<Detectors> detectors = LoadDetectors(options, false, 1, {});
  return detectors.ok() ? "" : detectors.error().message;
}

TEST(Rules, MaskNewerCardPrefixesAndLongCardNumbers) {
  ExpectAll({"pay <CREDIT_CARD:2500000000000001> or <CREDIT_CARD:6200000000000000000>"});
}

TEST(Rules, OffsetsDoNotDriftAfterWideCharacters) {
  ExpectAll(
      {"𓆏𓆏 write to <EMAIL_ADDRESS:box7@example.org>", "电话<PHONE_NUMBER:+86 138 0013 8000>。"});
}

TEST(Rules, FindIdentifiers) {
  ExpectAll({
      "<CREDIT_CARD:4111 1111 1111 1111> or <CREDIT_CARD:3782-822463-10005>.",
      "<IBAN_CODE:GB82 WEST 1234 5698 7654 32> and <IBAN_CODE:NO9386011117947>",
      "(<EMAIL_ADDRESS:zoë.o'neil+x@mail.example.co.uk>).",
      "See (<URL:https://example.org/a?b=1#c>), <URL:www.example.se/> or <URL:example.com>.",
      "<IP_ADDRESS:192.0.2.7>, <IP_ADDRESS:2001:db8::8a2e:7334>, <MAC_ADDRESS:00:1B:44:11:3A:B7>",
      "<CRYPTO:1BoatSLRHtKNngkdXEeobR76b53LETtpyT>",
      "<US_SSN:078-05-1120>, <US_ITIN:912-70-1234>, SSN <US_SSN:219099999>",
      "passport no. <US_PASSPORT:X1234567>; driver's license is <US_DRIVER_LICENSE:D123-4567>",
      "account <US_BANK_NUMBER:12345678>, <UK_NINO:AB 12 34 56 C>, <ES_NIF:12345678Z>",
      "<PHONE_NUMBER:(212) 555-0147 x12>, <PHONE_NUMBER:020 7946 0958>",
      "application <ID_NUMBER:no. 12345/67>, part <ID_NUMBER:XK-20391>",
  });
}

TEST(Rules, CheckTheCheckDigits) {
  const std::vector<std::pair<std::string, std::string>> valid = {
      {"CREDIT_CARD", "4111111111111111"},
      {"IBAN_CODE", "DE89370400440532013000"},
      {"IBAN_CODE", "FR14 2004 1010 0505 0001 3M02 606"},
      {"UK_NHS", "943 476 5919"},
      {"PL_PESEL", "44051401359"},
      {"AU_ABN", "51 824 753 556"},
      {"AU_ACN", "004 085 616"},
      {"AU_TFN", "123 456 782"},
      {"AU_MEDICARE", "2123 45670 1"},
      {"ABA_ROUTING_NUMBER", "011000015"},
      {"MEDICAL_LICENSE", "AB1234563"}};
  for (auto [type, number] : valid) {
    const auto rules = RulesOf({.types = {type}});
    ExpectMarks(*rules, fmt::format("é 7, <{}:{}>.", type, number));
    number[7] ^= number[7] == ' ' ? 0 : 1;
    number[8] ^= number[7] == ' ' ? 1 : 0;
    ExpectMarks(*rules, number);
  }
}

TEST(Rules, FindCredentials) {
  // Put together here, so that no scanner takes this file for a leak.
  const std::string pem = "PRIVATE KEY-----";
  ExpectAll({
      "a <CREDENTIAL:-----BEGIN " + pem + "\nMIIB+/x\nab==\n-----END " + pem + ">\nb",
      "key <CREDENTIAL:AKIA" + std::string(16, 'Q') + ">, <CREDENTIAL:ghp_" + std::string(36, 'x') +
          ">",
      "Authorization: Bearer <CREDENTIAL:abc.def-ghi>",
      "postgres://app:<CREDENTIAL:s3cr!t>@db",
      "DB_PASSWORD=<CREDENTIAL:hunter2> \"api_key\": \"<CREDENTIAL:two words>\"",
      "My password is <CREDENTIAL:swordfish>. My PIN is <CREDENTIAL:4821>.",
  });
}

TEST(Rules, FindDatesAddressesAndPeople) {
  ExpectAll({
      "On <DATE_TIME:3rd of March 2021>, <DATE_TIME:Jan. 5, 1999>",
      "<DATE_TIME:2020-02-29T10:00:00Z>",
      "born in <DATE_TIME:1957>, <AGE:67 years old>, owes <MONEY:$1,200.50>",
      "Go to <STREET_ADDRESS:221B Baker Street, London NW1 6XE>. Then wait.",
      "at <STREET_ADDRESS:12 Elm Rd Apt. 4\nSalem, OR 97301> today",
      "at <STREET_ADDRESS:Lindenstraße 14, 10969 Berlin> or <STREET_ADDRESS:8 rue de Rivoli>",
      "<PERSON:Dr. J. van der Berg> met <PERSON:Ms Çelik>; my name is <PERSON:ada quill> and so on",
  });
}

TEST(Rules, LeaveOrdinaryTextAlone) {
  ExpectAll({"", "The model reaches 91.25 on Table 3, with 12 layers and 0.123456789012 loss.",
             "You may march on. for (int i = 0; i != 100; ++i) std::sort(a, b);",
             "Section 4.2 lists 1,250,000 tokens; the secret is patience."});
}

TEST(Rules, TakeTheOperatorsPatternsAndWordsWhateverTheTypes) {
  const auto rules = RulesOf({.types = {"URL"},
                              .patterns = {{"employee", R"(E-\d{6})"}},
                              .words = {"Project Heron", "c++", "苍鹭"}});
  ExpectMarks(*rules, "<employee:E-123456> E-12 <WORD:PROJECT\n heron>, Project Herons, 1999");
  ExpectMarks(*rules, "<WORD:C++> 大<WORD:苍鹭>的 <URL:www.example.org>");
}

TEST(Rules, RefuseBadOptionsByName) {
  EXPECT_EQ(Refusal({.patterns = {{"badge", "B-(\\d"}}}),
            R"(pattern "badge", at character 3: this ( is never closed)");
  EXPECT_EQ(Refusal({.patterns = {{"edge", "\\b"}}}), R"(pattern "edge" matches no characters)");
  EXPECT_EQ(Refusal({.words = {"a", " "}}), "word 2: it is blank");
  EXPECT_TRUE(Refusal({.types = {"PERSONS"}}).starts_with(R"(unknown type "PERSONS")"));
  EXPECT_TRUE(Refusal({.presidio_url = "127.0.0.1:5002"}).starts_with("presidio_url must be"));
}

TEST(Rules, TheStrictPolicyMasksAllButPartsMarkedPublic) {
  const Result<Detectors> strict = LoadDetectors({.model = "unused", .strict = true}, true, 1, {});
  ASSERT_TRUE(strict.ok());
  ExpectMarks(*strict->full, "<USER_INPUT:since 1999>");
  ExpectMarks(*strict->rules, "since <DATE_TIME:1999>");
}

}  // namespace
}  // namespace sordino
