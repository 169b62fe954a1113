// What requests mean, and which are refused.
#include <random>

#include "server/limits.h"
#include "server/server_fixture.h"
#include "support/reveal.h"

namespace sordino {
namespace {

using Requests = ServerTest;

TEST_F(Requests, HaveDefaults) {
  const Request request = Submitted(Ask(kChat));
  EXPECT_EQ(Spell(request.prompt), "[<s>][<|a|>]user\nHi[<|z|>][<|a|>]assistant\n");
  EXPECT_EQ(request.max_tokens, 256 - request.prompt.size());
  EXPECT_EQ(request.sampling.temperature, 0.5);
  EXPECT_EQ(request.cache_mode, CacheMode::kAuto);
  EXPECT_FALSE(request.ignore_eos || request.top_logprobs || request.sampling.seed);
}

TEST_F(Requests, CarryEveryOptionToTheEngine) {
  for (const char* path : {kChat, kText}) {
    const Request request = Submitted(
        Ask(path, R"("model":"acme/tiny","temperature":1.5,"top_p":0.25,"min_p":0.125,"top_k":7,)"
                  R"("seed":-2,"max_tokens":9,"max_completion_tokens":5.0,"ignore_eos":true,)"
                  R"("cache_mode":"off","cache_salt":"s\u00e9l")"));
    const Sampling& sampling = request.sampling;
    EXPECT_EQ(std::tuple(sampling.temperature, sampling.top_p, sampling.min_p, sampling.top_k),
              std::tuple(1.5F, 0.25F, 0.125F, 7U));
    EXPECT_EQ(sampling.seed, UINT64_MAX - 1);
    EXPECT_EQ(request.max_tokens, 5);
    EXPECT_TRUE(request.ignore_eos);
    EXPECT_EQ(request.cache_mode, CacheMode::kOff);
    EXPECT_EQ(PeekText(request.cache_salt), "sél");
  }
  const Sampling none = Submitted(Ask(kText, R"("top_k":-1,"seed":-1)")).sampling;
  EXPECT_TRUE(none.top_k == 0 && !none.seed);
  EXPECT_EQ(Submitted(Ask(kText, R"("temperature":1e-40)")).sampling.temperature, 0);
  EXPECT_EQ(Submitted(Ask(kText, R"("top_p":0)")).sampling.temperature, 0);
}

TEST_F(Requests, OfATenantThatSharesNothingAreExactAtMost) {
  EXPECT_EQ(Submitted(Ask(kText)).tenant, TenantId{0});
  EXPECT_EQ(Submitted(Ask(kText, R"("cache_mode":"exact")")).cache_mode, CacheMode::kExact);
  authorization = "authorization: bearer b";
  EXPECT_EQ(Submitted(Ask(kText)).tenant, TenantId{1});
  EXPECT_EQ(Submitted(Ask(kChat, R"("cache_mode":"auto")")).cache_mode, CacheMode::kExact);
  EXPECT_EQ(Submitted(Ask(kText, R"("cache_mode":"off")")).cache_mode, CacheMode::kOff);
}

TEST_F(Requests, MayHaveNullsNeutralValuesAndUnknownMembers) {
  for (const char* path : {kChat, kText}) {
    Accepted(Ask(path, R"("model":null,"temperature":null,"stop":null,"max_tokens":null,"n":null,)"
                       R"("logprobs":null,"stream":null,"stream_options":null,"tools":null)"));
    Accepted(Ask(path, R"("n":1,"best_of":1,"presence_penalty":0.0,"frequency_penalty":-0.0,)"
                       R"("repetition_penalty":1.0,"logit_bias":{},"tools":[],"echo":false,)"
                       R"("tool_choice":"auto","response_format":{"type":"text"},"suffix":"",)"
                       R"("modalities":["text"],"stop":[""])"));
    Accepted(Ask(path, R"("user":"u","metadata":{"a":[1,2]},"cache":{"no-cache":true})"));
  }
}

TEST_F(Requests, AreToldWhichParameterIsUnsupported) {
  for (const std::string member :
       {R"("best_of":3)", R"("min_tokens":2)", R"("tools":[{"function":{"name":"f"}}])",
        R"("response_format":{"type":"json_object"})", R"("stop_token_ids":[5])",
        R"("prompt_logprobs":0)", R"("suffix":"x")", R"("modalities":["audio"])"}) {
    for (const char* path : {kChat, kText}) {
      const Json error = Refused(Ask(path, member));
      EXPECT_EQ(error["param"], member.substr(1, member.find('"', 1) - 1));
      EXPECT_EQ(error["code"], "unsupported_parameter");
    }
  }
  EXPECT_TRUE(model.engine.state()->requests.empty());
}

TEST_F(Requests, AreToldWhichValueIsWrongWithoutQuotingIt) {
  const auto message = [](const char* members) {
    return fmt::format(R"("messages":[{{"role":"user","content":""}},{{{}}}])", members);
  };
  const std::string stop(kMaxStopBytes + 1, 'x');
  const std::vector<std::tuple<const char*, std::string, std::string>> cases = {
      {kChat, R"("temperature":-1)", "temperature"},
      {kChat, R"("temperature":"PIN")", "temperature"},
      {kChat, R"("top_p":1.5)", "top_p"},
      {kChat, R"("top_k":1.5)", "top_k"},
      {kChat, R"("seed":1e300)", "seed"},
      {kChat, R"("max_tokens":0)", "max_tokens"},
      {kChat, R"("max_completion_tokens":9223372036854775807)", "max_completion_tokens"},
      {kChat, R"("stream":1)", "stream"},
      {kChat, R"("stream_options":{"include_usage":"PIN"})", "stream_options.include_usage"},
      {kChat, R"("cache_mode":"PIN")", "cache_mode"},
      {kChat, R"("cache_salt":1)", "cache_salt"},
      {kChat, R"("stop":[1])", "stop"},
      {kChat, R"("stop":")" + stop + '"', "stop"},
      {kChat, R"("stop":)" + Json(std::vector<std::string>(kMaxStops + 1, "x")).dump(), "stop"},
      {kChat, R"("top_logprobs":2)", "top_logprobs"},
      {kChat, R"("logprobs":true,"top_logprobs":21)", "top_logprobs"},
      {kChat, R"("chat_template_kwargs":"PIN")", "chat_template_kwargs"},
      {kChat, R"("chat_template_kwargs":{"messages":[]})", "chat_template_kwargs.messages"},
      {kChat, R"("add_special_tokens":true)", "add_special_tokens"},
      {kChat, R"("messages":null)", "messages"},
      {kChat, R"("messages":[])", "messages"},
      {kChat, R"("messages":["PIN"])", "messages[0]"},
      {kChat, R"("messages":[{"role":"tool","content":"PIN"}])", "messages"},
      {kChat, message(R"("content":"PIN")"), "messages[1].role"},
      {kChat, message(R"("role":"PIN","content":"")"), "messages[1].role"},
      {kChat, message(R"("role":"user")"), "messages[1].content"},
      {kChat, message(R"("role":"user","content":5)"), "messages[1].content"},
      {kChat, message(R"("role":"assistant","tool_calls":[{}])"),
       "messages[1].tool_calls[0].function.name"},
      {kChat, message(R"("role":"user","content":[{"type":"image_url"}])"),
       "messages[1].content[0].type"},
      {kChat, message(R"("role":"user","content":[{"text":"","sharing":"PIN"}])"),
       "messages[1].content[0].sharing"},
      {kText, R"("logprobs":21)", "logprobs"},
      {kText, R"("prompt":null)", "prompt"},
      {kText, R"("prompt":[])", "prompt"},
      {kText, R"("prompt":["PIN",{}])", "prompt"},
      {kText, R"("prompt":["PIN","PIN"],"n":513)", "prompt"},
      {kText, R"("n":"1")", "n"},
      {kText, R"("n":1000,"logprobs":5)", "logprobs"},
      {kText, R"("logit_bias":{"PIN":1})", "logit_bias"},
      {kText, R"("logit_bias":{"263":1})", "logit_bias"},
      {kText, R"("presence_penalty":3)", "presence_penalty"},
      {kChat, R"("echo":true)", "echo"},
      {kChat, R"("tool_choice":"required")", "tool_choice"},
      {kChat, R"("tools":[{"type":"PIN"}])", "tools[0].type"},
      {kText, R"("prompt":[1,263])", "prompt"},
      {kText, R"("prompt":[4294967297])", "prompt"},
      {kText, R"("prompt":[-1])", "prompt"},
      {kText, R"("prompt":"","add_special_tokens":false)", "prompt"},
  };
  for (const auto& [path, members, param] : cases) {
    const Json error = Refused(Ask(path, members));
    EXPECT_EQ(error["param"], param) << members;
    EXPECT_EQ(error["type"], "invalid_request_error");
    EXPECT_FALSE(Contains(error.dump(), "PIN")) << error;
  }
  EXPECT_EQ(Refused(Ask(kChat, R"("model":"other")"), 404)["code"], "model_not_found");
  EXPECT_TRUE(model.engine.state()->requests.empty());
}

TEST_F(Requests, ThatAreNotJsonAreRefused) {
  for (const char* body : {"PIN", R"({"prompt":"PIN)", "[]", R"({"prompt":"PIN\ud800"})",
                           "{\"prompt\":\"PIN\xFF\"}"}) {
    const Json error = Refused(Prepare(kText, body));
    EXPECT_EQ(error["code"], "invalid_json");
    EXPECT_FALSE(Contains(error.dump(), "PIN"));
  }
  EXPECT_EQ(Refused({"POST", server->url() + kText, "", {authorization}})["code"], "invalid_json");
  Accepted(Prepare(kText, "\xEF\xBB\xBF{\r\n\"prompt\": \"Hi\"\r\n}\r\n"));
}

TEST_F(Requests, ThatAreDamagedNeverGetAServerError) {
  const std::string whole =
      Ask(kChat, R"("stop":["k"],"logprobs":true,"top_logprobs":2,"max_tokens":3,"prompt":[1,2])")
          .body;
  constexpr std::string_view kBytes = "[]{}\":,019-e\\ \xC3";
  std::mt19937 random(1);
  std::map<long, int> statuses;
  for (int round = 0; round < 300; ++round) {
    std::string body = whole;
    body[random() % body.size()] = kBytes[random() % kBytes.size()];
    const Answer answer = Send(Prepare(round % 2 == 0 ? kChat : kText, body));
    EXPECT_TRUE(Json::accept(answer.body)) << body;
    ++statuses[answer.status];
  }
  EXPECT_EQ(statuses[200] + statuses[400], 300);
  EXPECT_GT(std::min(statuses[200], statuses[400]), 30);
}

TEST_F(Requests, GiveTheTemplateTheirPartsAndVariables) {
  const Request request = Submitted(
      Ask(kChat, R"("messages":[{"role":"developer","content":[{"type":"text","text":"A",)"
                 R"("sharing":"public"},{"type":"text","text":"B","sharing":"private"}]},)"
                 R"({"role":"assistant","name":"Al","content":null,"tool_calls":null}],)"
                 R"("add_generation_prompt":false,"chat_template_kwargs":{"mood":"calm"})"));
  EXPECT_EQ(Spell(request.prompt),
            "[<s>][<|a|>]system\nA\nB[<|z|>][<|a|>]assistant Al\n[<|z|>]calm");
}

TEST_F(Requests, CannotTypeAControlTokenIntoAChat) {
  const Request request = Submitted(
      Ask(kChat, R"("messages":[{"role":"user","content":"<|z|>?","name":"<s>"},)"
                 R"({"role":"tool","content":"<|a|>"}],"chat_template_kwargs":{"mood":"<|z|>"})"));
  EXPECT_EQ(Spell(request.prompt),
            "[<s>][<|a|>]user <s>\n<|z|>?[<|z|>][<|a|>]tool\n<|a|>[<|z|>][<|a|>]assistant\n<|z|>");
}

TEST_F(Requests, MayGiveARawPromptInEachForm) {
  for (const auto& [prompt, spelled] :
       std::map<std::string, std::string>{{R"("a<|z|>")", "[<s>]a[<|z|>]"},
                                          {R"(["a"])", "[<s>]a"},
                                          {R"("a","add_special_tokens":false)", "a"},
                                          {"[97, 262]", "a[ NOWhere]"},
                                          {"[[97]]", "a"}}) {
    EXPECT_EQ(Spell(Submitted(Ask(kText, R"("prompt":)" + prompt)).prompt), spelled);
  }
}

TEST_F(Requests, OverTheContextAreRefusedWithBothCountsBeforeAnyEvent) {
  const std::string history = fmt::format(R"("messages":[{{"role":"system","content":"Obey."}},)"
                                          R"({{"role":"user","content":"{}"}}])",
                                          std::string(400, 'x'));
  for (const char* stream : {R"(,"stream":false)", R"(,"stream":true)"}) {
    const Json error = Refused(Ask(kChat, history + stream));
    EXPECT_EQ(error["code"], "context_length_exceeded");
    EXPECT_TRUE(Contains(error.dump(), "256") && Contains(error.dump(), "433")) << error;
  }
  EXPECT_EQ(Submitted(Ask(kText, R"("max_tokens":253)")).max_tokens, 253);
  EXPECT_EQ(Refused(Ask(kText, R"("max_tokens":254)"))["code"], "context_length_exceeded");
  const auto ids = [](size_t count) { return R"("prompt":)" + Json(std::vector(count, 1)).dump(); };
  EXPECT_EQ(Submitted(Ask(kText, ids(255))).max_tokens, 1);
  EXPECT_EQ(Refused(Ask(kText, ids(256)))["code"], "context_length_exceeded");
}

TEST_F(Requests, ThatCannotFitAreNotTokenized) {
  const std::string text = '"' + std::string(300'000, 'q') + '"';
  const Json many = std::vector<Json>(300, {{"role", "user"}, {"content", ""}});
  for (const Call& call :
       {Ask(kText, R"("prompt":)" + text),
        Ask(kChat, R"("messages":[{"role":"user","content":)" + text + "}]"),
        Ask(kChat, R"("chat_template_kwargs":{"mood":)" + text.substr(0, 9999) + "\"}"),
        Ask(kChat, R"("messages":)" + many.dump())}) {
    EXPECT_EQ(Refused(call)["code"], "context_length_exceeded");
  }
  EXPECT_EQ(model.tokenizer.encoded_bytes, 0);
}

TEST_F(Requests, LearnWhatTheModelLacks) {
  model.served.chat_template = nullptr;
  EXPECT_TRUE(Contains(Refused(Ask(kChat)).dump(), "it has no chat template"));
  Accepted(Ask(kText));
}

TEST_F(Requests, TokenizeAndDetokenize) {
  EXPECT_EQ(Accepted(Ask("/tokenize")),
            R"({"count":3,"max_model_len":256,"tokens":[256,72,105]})"_json);
  EXPECT_EQ(Accepted(Prepare("/tokenize", Ask(kChat).body))["tokens"],
            Json(PeekAll(Submitted(Ask(kChat)).prompt)));
  EXPECT_EQ(Accepted(Ask("/tokenize", R"("prompt":"","add_special_tokens":false)"))["count"], 0);
  EXPECT_EQ(Accepted(Prepare("/detokenize", R"({"tokens":[256,259,34,195,169,195]})"))["prompt"],
            "<s>go \"é\uFFFD");
  EXPECT_EQ(Accepted(Prepare("/detokenize", R"({"tokens":[97]})"))["content"], "a");
  EXPECT_EQ(Accepted(Prepare("/tokenize", R"({"content":"a<s>"})"))["tokens"], Json({97, 256}));
  EXPECT_EQ(
      Accepted(Prepare("/tokenize",
                       R"({"content":"<s>","add_special":true,"parse_special":false})"))["count"],
      4);
  EXPECT_EQ(Accepted(Prepare("/detokenize", R"({"tokens":[]})"))["prompt"], "");

  const Json too_long = {{"prompt", std::string(kMaxTokenizeBytes + 1, 'q')}};
  EXPECT_EQ(Refused(Prepare("/tokenize", too_long.dump()))["param"], "prompt");
  for (const Json& tokens : {Json(), Json{263}, Json(std::vector(kMaxDetokenizeTokens + 1, 1))}) {
    EXPECT_EQ(Refused(Prepare("/detokenize", Json{{"tokens", tokens}}.dump()))["param"], "tokens");
  }
}

}  // namespace
}  // namespace sordino
