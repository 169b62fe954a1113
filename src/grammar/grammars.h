// Output that must fit a JSON schema, on xgrammar. All of this is outside promise H1.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "engine/request.h"
#include "tokenizer/definition.h"

namespace sordino {

// The tokens between which a model thinks, free of the grammar.
struct Thinking {
  uint32_t open;
  uint32_t close;
  bool has_begun;  // Otherwise only the reply's first token may begin it.
};

// Thread-safe.
class Grammars {
 public:
  using MakeConstraint = std::function<std::shared_ptr<Constraint>()>;

  // `read_vocabulary` is called on first use.
  Grammars(std::function<Result<tokenizer::DecoderDefinition>()> read_vocabulary,
           std::vector<uint32_t> eos_tokens);
  ~Grammars();

  // Nothing is kept from one call to the next, since a tenant could time that. An error does not
  // quote the schema.
  //
  // Reveals: the schema, and each reply that it constrains.
  Result<MakeConstraint> Compile(const std::string& schema, std::optional<Thinking> thinking) const;

 private:
  struct Vocabulary;
  std::unique_ptr<Vocabulary> vocabulary_;
};

}  // namespace sordino
