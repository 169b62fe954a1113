// What replies look like, streamed and whole.
#include <future>
#include <set>

#include "server/server_fixture.h"

namespace sordino {
namespace {

class Replies : public ServerTest {
 protected:
  void Script(std::vector<uint32_t> ids) { model.engine.state()->script = std::move(ids); }

  // The events before the end mark. Parsing checks that each is UTF-8.
  std::vector<Json> Chunks(const char* path, const std::string& members) {
    const Answer answer = Send(Ask(path, members + R"(,"stream":true)"));
    EXPECT_EQ(answer.content_type, "text/event-stream") << answer.body;
    std::vector<std::string> events = Events(answer.body);
    EXPECT_EQ(events.back(), "[DONE]");
    events.pop_back();
    std::vector<Json> chunks;
    chunks.reserve(events.size());
    for (const std::string& event : events) chunks.push_back(Json::parse(event));
    return chunks;
  }

  // On both routes, streamed and whole.
  void ExpectReply(const std::string& members, const std::string& text, const char* finish) {
    for (const char* path : {kChat, kText}) {
      SCOPED_TRACE(path + members);
      const Json whole = Accepted(Ask(path, members))["choices"][0];
      EXPECT_EQ(path == kChat ? whole["message"]["content"] : whole["text"], text);
      EXPECT_EQ(whole["finish_reason"], finish);

      const std::vector<Json> chunks = Chunks(path, members);
      std::string joined;
      for (const Json& chunk : chunks) {
        const Json& choice = chunk["choices"][0];
        joined += path == kChat ? choice["delta"].value("content", "") : choice.value("text", "");
        EXPECT_EQ(choice["finish_reason"], &chunk == &chunks.back() ? Json(finish) : Json());
      }
      EXPECT_EQ(joined, text);
    }
  }
};

TEST_F(Replies, HaveOpenAisShape) {
  using enum Source;
  model.engine.state()->sources = {kPrefix, kPrefix, kPrefix,    kPrefix,
                                   kShared, kShared, kRecomputed};
  Json reply = Accepted(Ask(kChat, R"("model":"acme/tiny")"));
  EXPECT_TRUE(reply["id"].get<std::string>().starts_with("chatcmpl-"));
  EXPECT_NE(reply["id"], Accepted(Ask(kChat))["id"]);
  EXPECT_NEAR(reply["created"].get<double>(), static_cast<double>(std::time(nullptr)), 60);
  reply.erase("id");
  reply.erase("created");
  EXPECT_EQ(reply, R"({"object": "chat.completion", "model": "acme/tiny",
      "choices": [{"index": 0, "message": {"role": "assistant", "content": "ok"},
                   "logprobs": null, "finish_reason": "stop"}],
      "usage": {"prompt_tokens": 21, "completion_tokens": 3, "total_tokens": 24,
                "prompt_tokens_details":
                    {"cached_tokens": 6, "shared_tokens": 3, "recomputed_tokens": 1}}})"_json);
  EXPECT_EQ(Accepted(Ask(kText))["object"], "text_completion");

  const std::vector<Json> chunks = Chunks(kChat, R"("stream_options":{"include_usage":true})");
  EXPECT_EQ(chunks.front()["choices"][0]["delta"]["role"], "assistant");
  for (const Json& chunk : chunks) {
    EXPECT_EQ(chunk["object"], "chat.completion.chunk");
    EXPECT_EQ(chunk["id"], chunks.front()["id"]);
    EXPECT_EQ(chunk.at("usage"), &chunk == &chunks.back() ? reply["usage"] : Json());
  }
  EXPECT_EQ(chunks.back()["choices"], Json::array());
}

TEST_F(Replies, EndAtEosOrTheLimit) {
  ExpectReply(R"("max_tokens":3)", "ok", "stop");
  ExpectReply(R"("max_tokens":1)", "o", "length");
  ExpectReply(R"("max_tokens":4,"ignore_eos":true)", "oko", "length");
  ExpectReply(R"("max_tokens":4,"ignore_eos":true,"skip_special_tokens":false)", "ok<|z|>o",
              "length");
  ExpectReply(R"("skip_special_tokens":false)", "ok", "stop");
}

TEST_F(Replies, KeepCharactersWholeAndEscapeThem) {
  Script({'a', 0xF0, 0x93, 0x86, 0x8F, 'b', '"', '\n', 0, '\\', 0xFF, kEnd});
  ExpectReply(R"("max_tokens":6)", "a𓆏b", "length");
  ExpectReply(R"("max_tokens":3)", "a\uFFFD", "length");
  ExpectReply(R"("max_tokens":20)", std::string("a𓆏b\"\n") + '\0' + "\\\uFFFD", "stop");
  ExpectReply(R"("stop":"𓆏b")", "a", "stop");
}

TEST_F(Replies, InAChatLoseSentencePiecesLeadingSpace) {
  model.tokenizer.strips = true;
  Script({' ', 'a', ' ', 'b', kEnd});
  EXPECT_EQ(Accepted(Ask(kChat, ""))["choices"][0]["message"]["content"], "a b");
  EXPECT_EQ(Accepted(Ask(kText, ""))["choices"][0]["text"], " a b");
}

TEST_F(Replies, HoldBackTheStartOfAStopString) {
  Script({kGo, kHa, kLt, kNowhere, kEnd});
  ExpectReply(R"("stop":"HALT NOW")", "go ", "stop");
  ExpectReply(R"("stop":["zz","HALT NOW"],"max_tokens":4)", "go ", "stop");
  ExpectReply(R"("stop":"HALT NOW","max_tokens":3)", "go HALT", "length");
  ExpectReply(R"("stop":["HALT!","here?"])", "go HALT NOWhere", "stop");
  EXPECT_EQ(Accepted(Ask(kText, R"("stop":"AL")"))["usage"]["completion_tokens"], 3);
  EXPECT_EQ(model.engine.Load().running_requests, 0);
}

TEST_F(Replies, HaveFramesOfOneSize) {
  Script({'a', kNowhere, 0xF0, 0x93, 1, kHa, kBos, 'A', '"', kEnd});
  for (const auto& [path, members] : std::vector<std::pair<const char*, std::string>>{
           {kChat, R"("n":1)"},
           {kChat, R"("logprobs":true,"top_logprobs":3,"stop":"HALT","return_token_ids":true)"},
           {kText, R"("logprobs":2,"return_token_ids":true)"}}) {
    const auto events = Events(Send(Ask(path, members + R"(,"stream":true)")).body);
    ASSERT_EQ(events.size(), 1 + 10 + 2);
    std::set<size_t> sizes, unpadded_sizes;
    for (size_t i = 1; i <= 10; ++i) {
      sizes.insert(events[i].size());
      unpadded_sizes.insert(Json::parse(events[i]).dump().size());
    }
    EXPECT_EQ(sizes.size(), 1);
    EXPECT_GT(unpadded_sizes.size(), 3);  // Control.
  }
}

TEST_F(Replies, GiveLogprobsInTheChatForm) {
  Script({kHa, 0xC3});
  const std::string members = R"("max_tokens":2,"logprobs":true,"top_logprobs":1)";
  const Json expected = R"([
      {"token": "HA", "logprob": -0.25, "bytes": [72, 65],
       "top_logprobs": [{"token": "A", "logprob": -1, "bytes": [65]}]},
      {"token": "\uFFFD", "logprob": -0.5, "bytes": [195],
       "top_logprobs": [{"token": "A", "logprob": -1, "bytes": [65]}]}])"_json;
  EXPECT_EQ(Accepted(Ask(kChat, members))["choices"][0]["logprobs"]["content"], expected);
  EXPECT_EQ(Chunks(kChat, members)[2]["choices"][0]["logprobs"]["content"],
            Json::array({expected[1]}));
  const Json alone = Accepted(Ask(kChat, R"("max_tokens":1,"logprobs":true)"));
  EXPECT_EQ(alone["choices"][0]["logprobs"]["content"][0]["top_logprobs"], Json::array());
}

TEST_F(Replies, GiveLogprobsInTheTextForm) {
  Script({kGo, 0xC3, 0xA9, 'B'});
  const std::string members = R"("max_tokens":4,"logprobs":2)";
  EXPECT_EQ(Accepted(Ask(kText, members))["choices"][0]["logprobs"], R"({
      "tokens": ["go ", "\uFFFD", "\uFFFD", "B"],
      "token_logprobs": [-0.25, -0.5, -0.75, -1],
      "top_logprobs": [{"A": -1, "B": -2, "go ": -0.25}, {"A": -1, "B": -2, "\uFFFD": -0.5},
                       {"A": -1, "B": -2, "\uFFFD": -0.75}, {"A": -1, "B": -2}],
      "text_offset": [0, 3, 4, 4]})"_json);
  EXPECT_EQ(Chunks(kText, members)[1]["choices"][0]["logprobs"]["text_offset"], Json{3});
  const Json by_id =
      Accepted(Ask(kText, R"("max_tokens":1,"logprobs":0,"return_tokens_as_token_ids":true)"));
  EXPECT_EQ(by_id["choices"][0]["logprobs"]["top_logprobs"], R"([{"token_id:259": -0.25}])"_json);
}

TEST_F(Replies, GiveTokenIdsWhereVllmDoes) {
  const std::string members = R"("return_token_ids":true)";
  const Json prompt = {kBos, 'H', 'i'};
  const Json reply = {'o', 'k', kEnd};
  const Json text = Accepted(Ask(kText, members))["choices"][0];
  EXPECT_EQ(text["prompt_token_ids"], prompt);
  EXPECT_EQ(text["token_ids"], reply);
  const Json chat = Accepted(Ask(kChat, members));
  EXPECT_EQ(chat["prompt_token_ids"].size(), 21);
  EXPECT_EQ(chat["choices"][0]["token_ids"], reply);

  EXPECT_EQ(Chunks(kChat, members)[0]["prompt_token_ids"], chat["prompt_token_ids"]);
  const std::vector<Json> chunks = Chunks(kText, members);
  EXPECT_EQ(chunks[0]["choices"][0]["prompt_token_ids"], prompt);
  EXPECT_EQ(chunks[2]["choices"][0]["token_ids"], Json::array({'k'}));
}

TEST_F(Replies, AreCancelledWhenTheClientGoes) {
  model.engine.state()->stall_after = 1;
  for (const bool stream : {false, true}) {
    Call call = Ask(kText, fmt::format(R"("ignore_eos":true,"stream":{})", stream));
    call.patience = std::chrono::seconds(1);
    auto answer = std::async(Send, call);
    EXPECT_TRUE(RunningComesTo(1));
    EXPECT_EQ(Events(answer.get().body).size(), stream ? 1 : 0);
    EXPECT_TRUE(RunningComesTo(0));
  }
}

TEST_F(Replies, EndWithAnErrorWhenTheServerStops) {
  model.engine.state()->stall_after = 1;
  auto streamed = std::async(Send, Ask(kText, R"("stream":true)"));
  auto whole = std::async(Send, Ask(kText));
  ASSERT_TRUE(RunningComesTo(2));
  Accepted(Prepare("/health", ""));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));  // For the stream to begin.
  Stop();
  EXPECT_EQ(whole.get().status, 503);
  EXPECT_TRUE(Contains(streamed.get().body, R"("code":"shutting_down")"));
}

}  // namespace
}  // namespace sordino
