#include "engine/channel.h"

namespace sordino {

class Channel::Listener final : public Generation {
 public:
  explicit Listener(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  ~Listener() override { channel_->is_cancelled_ = true; }

  std::optional<Step> Next(std::chrono::milliseconds timeout) override {
    std::deque<Step>& steps = channel_->steps_;
    std::unique_lock lock(channel_->mutex_);
    if (!channel_->sent_.wait_for(lock, timeout, [&] { return !steps.empty(); })) return {};
    Step step = std::move(steps.front());
    steps.pop_front();
    return step;
  }

  const std::vector<Source>& sources() const override { return channel_->sources_; }
  size_t repaired_tokens() const override { return channel_->repaired_tokens_; }

 private:
  std::shared_ptr<Channel> channel_;
};

std::unique_ptr<Generation> Channel::Listen(std::shared_ptr<Channel> channel) {
  return std::make_unique<Listener>(std::move(channel));
}

void Channel::Send(Step step) {
  {
    const std::lock_guard lock(mutex_);
    steps_.push_back(std::move(step));
  }
  sent_.notify_one();
}

}  // namespace sordino
