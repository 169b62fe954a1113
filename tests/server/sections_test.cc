// Reasoning, tool calls, several choices and echo, streamed and whole.
#include "server/sections.h"

#include <set>

#include "server/server_fixture.h"
#include "support/reveal.h"

namespace sordino {
namespace {

constexpr const char* kTools = R"("tools":[{"type":"function","function":{"name":"tide"}}])";
constexpr std::string_view kQwen =
    "{{ tools | tojson }}{# <tool_call> #}{% for m in messages %}{{ m.tool_calls | tojson if "
    "m.tool_calls }}{% endfor %}"
    "{% if enable_thinking is false %}<think></think>\n\n{% endif %}";

class Parts : public ServerTest {
 protected:
  void Use(std::string_view source) { model.chat_template = *ChatTemplate::Parse(source); }

  // The whole reply's message, less its calls' ids, and with its finish reason. A stream must
  // agree.
  Json Reply(std::string_view written, const std::string& members = kTools) {
    std::vector<uint32_t> script(written.begin(), written.end());
    script.push_back(kEnd);
    model.engine.state()->script = script;
    const Json choice = Accepted(Ask(kChat, members))["choices"][0];
    Json whole = Summary({choice["message"]});
    whole["finish"] = choice["finish_reason"];

    std::vector<std::string> events = Events(Send(Ask(kChat, members + R"(,"stream":true)")).body);
    events.pop_back();
    std::vector<Json> deltas(events.size());
    std::ranges::transform(events, deltas.begin(), [](const auto& event) {
      return Json::parse(event)["choices"][0]["delta"];
    });
    Json streamed = Summary(deltas);
    streamed["finish"] = Json::parse(events.back())["choices"][0]["finish_reason"];
    EXPECT_EQ(streamed, whole);
    return whole;
  }

 private:
  static Json Summary(const std::vector<Json>& deltas) {
    Json all = Json::object();
    std::set<std::string> ids;
    for (const Json& delta : deltas) {
      for (const char* key : {"content", "reasoning_content"}) {
        if (delta.contains(key) && delta[key].is_string() &&
            !delta[key].get<std::string>().empty()) {
          all[key] = all.value(key, "") + delta[key].get<std::string>();
        }
      }
      for (const Json& call : delta.value("tool_calls", Json::array())) {
        EXPECT_EQ(call.value("index", ids.size()), ids.size());
        EXPECT_TRUE(ids.insert(call["id"]).second);
        all["calls"] += {call["function"]["name"],
                         Json::parse(call["function"]["arguments"].get<std::string>())};
      }
    }
    return all;
  }
};

TEST_F(Parts, ParallelCallsHaveTheirOwnIndexesAndIds) {
  Use(kQwen);
  const std::string calls =
      "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"at\": \"north\"}}\n</tool_call>\n"
      R"(<tool_call>{"arguments": {"at": "south}\""}, "name": "tide"}</tool_call>)";
  EXPECT_EQ(Reply("So." + calls), R"({"content": "So.", "finish": "tool_calls",
      "calls": [["tide", {"at": "north"}], ["tide", {"at": "south}\""}]]})"_json);
  EXPECT_EQ(Reply(calls, fmt::format(R"({},"parallel_tool_calls":false)", kTools))["calls"].size(),
            1);
  EXPECT_EQ(Reply(calls, fmt::format(R"({},"tool_choice":"none")", kTools))["content"], calls);
}

TEST_F(Parts, WhatIsNoCallIsContent) {
  Use(kQwen);
  for (const char* text : {"a <tool", "<tool_call>{\"name\": \"tide\"",
                           "<tool_call>{]}</tool_call>", "<thin", "a <think>b</think>"}) {
    EXPECT_EQ(Reply(text), Json({{"content", text}, {"finish", "stop"}}));
  }
}

TEST_F(Parts, MistralAndLlamaCallInTheirOwnWays) {
  Use("{{ tools | length }}{# [TOOL_CALLS] #}");
  EXPECT_EQ(Reply(R"([TOOL_CALLS] [{"name": "a", "arguments": {"x": [1]}}, {"name": "b"}])"),
            R"({"calls": [["a", {"x": [1]}], ["b", {}]], "finish": "tool_calls"})"_json);
  EXPECT_EQ(Accepted(Ask(kChat, kTools))["choices"][0]["message"]["tool_calls"][0]["id"]
                .get<std::string>()
                .size(),
            9);
  Use(R"({{ tools | length }}{# "parameters": #})");
  EXPECT_EQ(Reply(R"({"name": "a", "parameters": {"x": 1}})"),
            R"({"calls": [["a", {"x": 1}]], "finish": "tool_calls"})"_json);
  EXPECT_EQ(Reply(R"({"nails": 3})")["content"], R"({"nails": 3})");
}

TEST_F(Parts, EarlierCallsReachTheTemplateAsObjects) {
  Use(kQwen);
  const Request request =
      Submitted(Ask(kChat, R"("messages":[{"role":"assistant","tool_calls":[)"
                           R"({"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}}]}])"));
  EXPECT_TRUE(Contains(Spell(request.prompt),
                       R"("function": {"name": "f", "arguments": {"a": 1}}, "id": "c")"));
}

TEST_F(Parts, ReasoningIsApartUnlessThinkingIsOff) {
  Use(kQwen);
  const Json expected =
      R"({"reasoning_content": "Hm <.", "content": "Four", "finish": "stop"})"_json;
  EXPECT_EQ(Reply("<think>\nHm <.</think>\n\nFour"), expected);
  EXPECT_EQ(Reply("<think>Hm", R"("max_tokens":8)"),
            R"({"reasoning_content": "H", "finish": "length"})"_json);
  Use("Go<think>\n{{ '' }}");
  EXPECT_EQ(Reply("Hm <.</think>Four", R"("n":1)"), expected);

  Use(kQwen);
  config.allow_grammars = true;
  server->Reload(config, model.served.detectors);
  EXPECT_EQ(
      Reply(
          R"({"legs": 4})",
          R"("chat_template_kwargs":{"enable_thinking":false},"response_format":)"
          R"({"type":"json_schema","json_schema":{"schema":{"properties":{"legs":{"type":"integer"}}}}})"),
      Json({{"content", R"({"legs": 4})"}, {"finish", "stop"}}));
  EXPECT_TRUE(model.engine.state()->requests.back().constraint);
}

TEST_F(Parts, ABatchHasNChoicesForEachPrompt) {
  const Json reply = Accepted(Ask(kText, R"("prompt":["a",[98,99]],"n":20,"seed":5,"echo":true)"));
  ASSERT_EQ(reply["choices"].size(), 40);
  for (size_t i = 0; i < 40; ++i) {
    EXPECT_EQ(reply["choices"][i]["index"], i);
    EXPECT_EQ(reply["choices"][i]["text"], i < 20 ? "aok" : "bcok");
    EXPECT_EQ(model.engine.state()->requests[i].sampling.seed, 5 + i % 20);
  }
  EXPECT_EQ(reply["usage"]["prompt_tokens"], 4);
  EXPECT_EQ(reply["usage"]["completion_tokens"], 120);

  std::map<int, std::string> texts;
  for (const std::string& event : Events(Send(Ask(kChat, R"("n":3,"stream":true)")).body)) {
    if (event == "[DONE]") break;
    const Json choice = Json::parse(event)["choices"][0];
    texts[choice["index"]] += choice["delta"].value("content", "");
  }
  EXPECT_EQ(texts, (std::map<int, std::string>{{0, "ok"}, {1, "ok"}, {2, "ok"}}));
}

TEST_F(Parts, EchoScoresThePrompt) {
  const Json choice = Accepted(
      Ask(kText, R"("prompt":[97,259,98],"echo":true,"logprobs":0,"max_tokens":0)"))["choices"][0];
  EXPECT_EQ(choice["text"], "ago b");
  EXPECT_EQ(choice["logprobs"], R"({"tokens": ["a", "go ", "b"], "token_logprobs": [null, -1, -2],
      "top_logprobs": [null, {"go ": -1}, {"b": -2}], "text_offset": [0, 1, 4]})"_json);
}

TEST(SectionSplitter, TakesMarksWithinAPiece) {
  SectionSplitter splitter({Reasoning::kMayBegin, CallStyle::kTagged});
  const SecretText text = Classify(R"(<think>a</think> b<tool_call>{"name":"f"}</tool_call> c)");
  const Sections parts = splitter.Push({text, static_cast<uint32_t>(text.size())}, true);
  EXPECT_EQ(PeekText(parts.reasoning.bytes).substr(0, Peek(parts.reasoning.length)), "a");
  EXPECT_EQ(PeekText(parts.content.bytes).substr(0, Peek(parts.content.length)), "bc");
  EXPECT_EQ(PeekText(parts.calls.at(0).name), "f");
}

}  // namespace
}  // namespace sordino
