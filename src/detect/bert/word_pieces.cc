#include "detect/bert/word_pieces.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "detect/bert/words.h"
#include "oblivious/expand.h"
#include "tokenizer/matcher.h"

namespace sordino::bert {
namespace {

using ct::Mask;
using tokenizer::Has;
using tokenizer::kMaxKeyBytes;
using tokenizer::kTextBit;
using tokenizer::Word;
using tokenizer::Words;

constexpr std::string_view kContinuationMark = "##";
constexpr uint32_t kMaxWordCharacters = 100;  // A longer word is unknown.

// A record is a piece's length above its id, so that the highest is the longest.
constexpr unsigned kLengthShift = 24;
constexpr uint32_t kIdMask = (1U << kLengthShift) - 1;

// Takes one piece after another, and leaves in `records` only those taken. Returns, for each cell,
// whether its word is unknown.
std::vector<Mask> TakePieces(const Words& cells, Words& records) {
  std::vector<Mask> unknown(cells.size());
  Word bytes_left;  // Of the piece at hand.
  Word characters;  // Of the word so far.
  for (size_t i = 0; i < cells.size(); ++i) {
    const Mask is_due = ct::Equal(bytes_left, 0);
    records[i] &= is_due.Bits<uint32_t>();
    bytes_left |= records[i] >> kLengthShift;
    const Mask is_stuck = ct::Equal(bytes_left, 0);
    bytes_left -= (~is_stuck).Bit<uint32_t>();
    characters = ct::Select(Has(cells[i], kOpensWordBit), Word(1),
                            characters + (cells[i] >> kOpensCharacterBit & 1));
    unknown[i] =
        Has(cells[i], kTextBit) & (is_stuck | ct::Less(Word(kMaxWordCharacters), characters));
  }
  // A fault anywhere goes back to the word's start, and from there to its end.
  for (size_t i = cells.size(); i-- > 1;) {
    unknown[i - 1] |= unknown[i] & ~Has(cells[i], kOpensWordBit);
  }
  for (size_t i = 1; i < cells.size(); ++i) {
    unknown[i] |= unknown[i - 1] & ~Has(cells[i], kOpensWordBit);
  }
  return unknown;
}

}  // namespace

Result<WordPieces> WordPieces::Compile(std::string_view vocabulary) {
  WordPieces pieces;
  std::map<std::string_view, uint32_t> ids;  // Of two equal lines, the later counts.
  for (; !vocabulary.empty(); ++pieces.size_) {
    const std::string_view line = vocabulary.substr(0, vocabulary.find('\n'));
    vocabulary.remove_prefix(std::min(vocabulary.size(), line.size() + 1));
    if (line.size() > kMaxKeyBytes) {
      return Fail("line {} has over {} bytes", pieces.size_ + 1, kMaxKeyBytes);
    }
    if (pieces.size_ > kIdMask) return Fail("it has over 2^{} lines", kLengthShift);
    ids[line.substr(0, line.find_last_not_of(" \t\r") + 1)] = pieces.size_;
  }
  for (const auto& [name, id] :
       {std::pair{"[UNK]", &pieces.unknown_}, {"[CLS]", &pieces.cls_}, {"[SEP]", &pieces.sep_}}) {
    if (!ids.contains(name)) return Fail("{} is missing", name);
    *id = ids[name];
  }

  std::vector<tokenizer::Key> openings, continuations;
  for (const auto& [line, id] : ids) {
    const bool continues = line.starts_with(kContinuationMark);
    const std::string_view bytes = line.substr(continues ? kContinuationMark.size() : 0);
    if (bytes.empty()) continue;
    (continues ? continuations : openings)
        .push_back({{bytes.rbegin(), bytes.rend()}, bytes.size() << kLengthShift | id});
  }
  pieces.openings_ = tokenizer::KeyTables::Build(openings, 1);
  pieces.continuations_ = tokenizer::KeyTables::Build(continuations, 1);
  PrepareWords();
  return pieces;
}

// For each cell, the record of the longest piece that may start there, or zero.
Words WordPieces::LongestPieces(const Words& cells) const {
  const size_t size = cells.size();
  const Words reversed(cells.rbegin(), cells.rend());
  SecretText rooms(size);
  Word room;  // The bytes from here to the word's end.
  for (size_t i = 0; i < size; ++i) {
    room = (room + ct::Less(room, kMaxKeyBytes).Bit<uint32_t>()) &
           Has(reversed[i], kTextBit).Bits<uint32_t>();
    rooms[i] = SecretByte(room);
    room &= (~Has(reversed[i], kOpensWordBit)).Bits<uint32_t>();
  }
  const tokenizer::Haystack text(tokenizer::BytesOf(reversed, 0), tokenizer::Plane(rooms));
  Words opening(text.padded_size());
  Words continuing(text.padded_size());
  RaiseToHighestRecords(openings_, text, opening);
  RaiseToHighestRecords(continuations_, text, continuing);
  return tokenizer::Tabulate(size, [&](size_t i) {
    return ct::Select(Has(cells[i], kOpensWordBit), opening[size - 1 - i],
                      continuing[size - 1 - i]);
  });
}

Pieces WordPieces::Encode(SecretView text) const {
  if (text.empty()) return {};
  auto [words, spaces] = SplitWords(text);
  Words records = LongestPieces(words.cells);
  const std::vector<Mask> unknown = TakePieces(words.cells, records);

  // Each piece's first cell becomes its id, below its cues and whether it opens a word.
  SecretText keep(words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    const Mask opens_word = Has(words.cells[i], kOpensWordBit);
    keep[i] = (opens_word | (~unknown[i] & ~ct::Equal(records[i], 0))).Bit<uint8_t>();
    words.cells[i] = ct::Select(unknown[i], Word(unknown_), records[i] & kIdMask) |
                     (words.cells[i] >> kCueShift << 1 | opens_word.Bit<uint32_t>())
                         << kLengthShift;
  }
  // The model's time shows it. To run on a piece for every byte would take four times as long.
  words.Resize(Declassify(words.Keep(keep), Reveal::kLength));
  SecretText opens_word = tokenizer::BytesOf(words.cells, kLengthShift);
  SecretText cues = tokenizer::BytesOf(words.cells, kLengthShift + 1);
  for (SecretByte& opens : opens_word) opens &= 1;
  for (Word& cell : words.cells) cell &= kIdMask;
  return {std::move(words.cells), std::move(words.origins), std::move(opens_word), std::move(cues),
          std::move(spaces)};
}

SecretText LabelWords(const Pieces& pieces, SecretView piece_labels) {
  constexpr unsigned kOpensBit = 8;
  const size_t size = pieces.spaces.size();
  Words marks(size);  // A piece's label and whether it opens a word, at its first byte.
  Words distances(size);
  for (uint32_t i = 0; i < pieces.ids.size(); ++i) {
    marks[i] = Word(pieces.opens_word[i]) << kOpensBit | Word(piece_labels[i]);
    distances[i] = pieces.begins[i] - ct::Opaque(i);
  }
  ct::Expand(marks, distances, size);

  SecretText labels(size);  // First, that of the next word to open.
  SecretByte next;
  for (size_t i = size; i-- > 0;) {
    labels[i] = next = ct::Select(Has(marks[i], kOpensBit), SecretByte(marks[i]), next);
  }
  SecretByte last;
  Mask is_between;
  for (size_t i = 0; i < size; ++i) {
    const Mask opens = Has(marks[i], kOpensBit);
    last = ct::Select(opens, labels[i], last);
    is_between = (is_between | Mask::FromBit(pieces.spaces[i])) & ~opens;
    labels[i] = last & (~is_between | ct::Equal(last, labels[i])).Bits<uint8_t>();
  }
  return labels;
}

}  // namespace sordino::bert
