// Joins fragments of JSON. Padding is spaces, so a padded fragment can stand anywhere.
#pragma once

#include <string_view>

#include "json/writer.h"
#include "oblivious/mask.h"
#include "oblivious/secret.h"
#include "oblivious/utf8.h"

namespace sordino {

inline SecretText& operator<<(SecretText& json, SecretView fragment) {
  json.insert(json.end(), fragment.begin(), fragment.end());
  return json;
}

inline SecretText& operator<<(SecretText& json, std::string_view fragment) {
  return json << ct::View(fragment);
}

// Finishes `writer`, padded.
inline SecretText& operator<<(SecretText& json, json::Writer& writer) {
  return json << writer.FinishPadded();
}

inline SecretText PaddedString(const ct::RepairedText& text) {
  return json::Writer().String(text.bytes, text.length, text.max_characters).FinishPadded();
}

// Starts the next element of a list that has no brackets yet.
inline SecretText& NextElement(SecretText& list) { return list.empty() ? list : list << ","; }

}  // namespace sordino
