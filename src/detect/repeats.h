// Masks every occurrence of a value that was found somewhere in the text.
#pragma once

#include <span>
#include <vector>

#include "detect/characters.h"
#include "oblivious/secret.h"

namespace sordino::detect {

// Each of `findings` has a label for each character, and a value is a run of one label. Returns
// them as one, the first that is not zero counting, with every other occurrence labelled too.
//
// Values are compared by their words: runs of letters, runs of digits, and single characters of
// scripts without spaces. A label on part of a word grows to all of it. What lies between the words
// does not count. A value of over three words is also found wherever any three in a row recur.
//
// Reveals: the number of places, and of findings.
SecretText LabelRepeats(std::span<const Character> text, std::vector<SecretText> findings);

}  // namespace sordino::detect
