#include "detect/name_model.h"

#include <utility>

#include "oblivious/mask.h"

namespace sordino {
namespace {

// Places in a text have 32 bits.
constexpr size_t kMaxTextBytes = size_t{1} << 30;

class NameModel final : public Detector {
 public:
  explicit NameModel(bert::Model model) : model_(std::move(model)) {}

  const std::vector<std::string>& types() const override { return model_.config.types; }

  Result<SecretText> Label(SecretView text) const override {
    if (text.size() >= kMaxTextBytes) return Fail("the name model takes texts of under 1 GiB");
    const bert::Pieces pieces = model_.word_pieces.Encode(text);
    const std::vector<Secret<float>> logits = model_.classifier->Logits(pieces);
    const size_t classes = model_.config.labels.size();
    return bert::LabelWords(
        pieces, tokenizer::Tabulate(pieces.ids.size(), [&](size_t i) {
          return LabelOfHighest(std::span(logits).subspan(i * classes, classes));
        }));
  }

 private:
  SecretByte LabelOfHighest(std::span<const Secret<float>> logits) const {
    const std::vector<uint8_t>& labels = model_.config.labels;
    Secret<float> highest = logits[0];
    SecretByte label = labels[0];
    for (size_t i = 1; i < logits.size(); ++i) {
      const ct::Mask is_higher = ct::Less(highest, logits[i]);
      highest = ct::Select(is_higher, logits[i], highest);
      label = ct::Select(is_higher, SecretByte(labels[i]), label);
    }
    return label;
  }

  bert::Model model_;
};

}  // namespace

std::unique_ptr<Detector> NewNameModel(bert::Model model) {
  return std::make_unique<NameModel>(std::move(model));
}

Result<std::unique_ptr<Detector>> LoadNameModel(const ModelSource& source,
                                                std::unique_ptr<Device> device) {
  SORDINO_ASSIGN(auto model, bert::Model::Load(source, WeightFormat::kInt8, std::move(device)));
  return NewNameModel(std::move(model));
}

}  // namespace sordino
