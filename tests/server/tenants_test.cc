// Quotas, gateways, load, and changes to a running server.
#include <netinet/in.h>
#include <poll.h>

#include <future>
#include <set>

#include "server/listener.h"
#include "server/server_fixture.h"
#include "support/reveal.h"

namespace sordino {
namespace {

class Tenancy : public ServerTest {
 protected:
  void Reload() { server->Reload(config, model.served.detectors); }
  void Stall() { model.engine.state()->stall_after = 1; }
  void Resume() { model.engine.state()->stall_after = SIZE_MAX; }

  Call From(const std::string& customer) const {
    Call call = Ask(kText);
    call.headers.push_back("X-Tenant: " + customer);
    return call;
  }
  Gateway& MakeGateway(size_t rooms) {
    return config.tenants[0].gateway.emplace(Gateway{"X-Tenant", "", rooms, 300, {}});
  }
};

TEST_F(Tenancy, RatesGiveA429ThatSaysWhen) {
  config.tenants[0].policy.requests_per_minute = 2;
  config.tenants[1].policy.tokens_per_minute = 5;
  Reload();
  Accepted(Ask(kText));
  Accepted(Ask(kText));
  const Answer refused = Send(Ask(kText, R"("stream":true)"));
  EXPECT_EQ(refused.status, 429);
  EXPECT_NEAR(refused.retry_seconds, 27, 3);
  authorization = "Authorization: Bearer b";
  Accepted(Ask(kText));
  EXPECT_EQ(Refused(Ask(kText), 429)["code"], "rate_limit_exceeded");
}

TEST_F(Tenancy, ConcurrencyIsFreedByAnEndOrADisconnect) {
  config.tenants[0].policy.max_concurrent = 1;
  Reload();
  for (int i = 0; i < 20; ++i) EXPECT_EQ(Send(Ask(kText, R"("stream":true)")).status, 200);
  Stall();
  Call impatient = Ask(kText);
  impatient.patience = std::chrono::seconds(1);
  auto gone = std::async(Send, impatient);
  ASSERT_TRUE(RunningComesTo(1));
  Refused(Ask(kText), 429);
  gone.wait();
  ASSERT_TRUE(RunningComesTo(0));
  Resume();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  Accepted(Ask(kText));
}

TEST_F(Tenancy, AFloodIsShedAndLeavesRoomForOthers) {
  config.max_requests = 8;
  Reload();
  Stall();
  std::vector<std::future<Answer>> flood(6);
  for (auto& answer : flood) answer = std::async(Send, Ask(kText));
  ASSERT_TRUE(RunningComesTo(6));
  const Answer shed = Send(Ask(kText, R"("stream":true)"));
  EXPECT_EQ(std::pair(shed.status, shed.retry_seconds), std::pair(503L, 1L));
  Accepted(Prepare("/health", ""));
  authorization = "Authorization: Bearer b";
  Accepted(Ask(kText, R"("max_tokens":1)"));
  Resume();
}

TEST_F(Tenancy, NorCanACustomerShutOutItsGatewaysOthers) {
  config.max_requests = 8;
  MakeGateway(2);
  Reload();
  Stall();
  std::vector<std::future<Answer>> flood(6);
  for (auto& answer : flood) answer = std::async(Send, From("flood"));
  ASSERT_TRUE(RunningComesTo(6));
  Refused(From("flood"), 503);
  Call quiet = From("quiet");
  quiet.body = Ask(kText, R"("max_tokens":1)").body;
  Accepted(quiet);
  Resume();
}

TEST_F(Tenancy, ADeletedTenantsLaterChoicesAreNotCached) {
  Stall();
  auto reply = std::async(Accepted, Ask(kText, R"("n":40)"));
  ASSERT_TRUE(RunningComesTo(32));
  Accepted({"DELETE", *server->admin_url() + "/tenants/acme"});
  Resume();
  reply.wait();
  EXPECT_EQ(model.engine.state()->requests.at(39).cache_mode, CacheMode::kOff);
}

TEST_F(Tenancy, AShorterAgeEmptiesTheRoom) {
  Accepted(Ask(kText));
  for (const size_t age : {9, 9, 20, 5}) {
    config.tenants[0].policy.max_age_seconds = age;
    Reload();
  }
  EXPECT_EQ(model.engine.state()->forgotten.size(), 2);
}

TEST_F(Tenancy, APolicyCanOnlyBeTightened) {
  config.tenants[0].policy = {
      .cache_mode = CacheMode::kExact, .salt_by_user = true, .max_age_seconds = 7};
  Reload();
  const Request request = Submitted(Ask(kText, R"("cache_mode":"auto","user":"ab")"));
  EXPECT_EQ(request.cache_mode, CacheMode::kExact);
  EXPECT_EQ(request.max_age, std::chrono::seconds(7));
  EXPECT_EQ(Submitted(Ask(kText, R"("cache_mode":"off")")).cache_mode, CacheMode::kOff);
  for (const char* other :
       {R"("user":"b","cache_salt":"a")", R"("cache_salt":"ab")", R"("user":"a")"}) {
    EXPECT_NE(PeekText(Submitted(Ask(kText, other)).cache_salt), PeekText(request.cache_salt));
  }
}

TEST_F(Tenancy, AGatewaysRoomsAreLeasedAndNeverShared) {
  MakeGateway(3).customers["c1"] = {Share::kNone, {}};
  Reload();
  EXPECT_EQ(Refused(Ask(kText))["code"], "missing_header");
  std::vector<Request> first;
  std::set<uint64_t> queues;
  for (int i = 0; i < 200; ++i) {
    const Request request = first.emplace_back(Submitted(From(fmt::format("c{}", i))));
    EXPECT_EQ(request.cache_mode, i == 1  ? CacheMode::kExact
                                  : i < 3 ? CacheMode::kAuto
                                          : CacheMode::kOff);
    EXPECT_EQ(request.party, first[0].party);
    queues.insert(request.queue);
  }
  EXPECT_EQ(queues.size(), 200);
  EXPECT_EQ(std::set({first[0].tenant, first[1].tenant, first[2].tenant, TenantId{1}}).size(), 4);
  EXPECT_EQ(Submitted(From("c0")).tenant, first[0].tenant);

  // The one that has been idle longest loses its room, which is emptied.
  config.tenants[0].gateway->lease_seconds = 0;
  Reload();
  const Request late = Submitted(From("bolt"));
  EXPECT_EQ(std::pair(late.tenant, late.cache_mode), std::pair(first[1].tenant, CacheMode::kAuto));
  EXPECT_EQ(model.engine.state()->forgotten.back(), late.tenant);

  Accepted({"DELETE", *server->admin_url() + "/tenants/acme/c2"});
  EXPECT_EQ(model.engine.state()->forgotten.back(), first[2].tenant);
  Refused({"DELETE", *server->admin_url() + "/tenants/c2"}, 404);
}

TEST_F(Tenancy, AGatewaysPartiesAreItsOwn) {
  MakeGateway(2).party_header = "X-Tenant";
  Reload();
  const PartyId party = Submitted(From("bolt")).party;
  EXPECT_NE(Submitted(From("other")).party, party);
  authorization = "Authorization: Bearer b";
  EXPECT_NE(Submitted(From("bolt")).party, party);
}

TEST_F(Tenancy, RevokingAKeyEndsItsStreamsAlone) {
  config.tenants[0].keys.push_back(HashKey("new"));
  Reload();
  Stall();
  auto old_stream = std::async(Send, Ask(kText, R"("stream":true)"));
  authorization = "Authorization: Bearer new";
  auto new_stream = std::async(Send, Ask(kText, R"("stream":true)"));
  ASSERT_TRUE(RunningComesTo(2));
  config.tenants[0].keys = {HashKey("new")};
  Reload();
  EXPECT_TRUE(Contains(old_stream.get().body, "the key was revoked"));
  Resume();
  EXPECT_TRUE(Contains(new_stream.get().body, "[DONE]"));

  config.tenants.clear();
  Reload();
  Refused(Ask(kText), 401);
  EXPECT_EQ(model.engine.state()->forgotten.size(), 2);
}

TEST_F(Tenancy, TheAdminPortMayHaveAKey) {
  config.admin_keys = {{HashKey("root")}};
  Reload();
  const std::string url = *server->admin_url() + "/documents";
  Accepted({"GET", *server->admin_url() + "/health"});
  Refused({"GET", url}, 401);
  Refused({"GET", url, "", {authorization}}, 401);
  Accepted({"GET", url, "", {"Authorization: Bearer root"}});
}

class Lifetime : public Tenancy {
  void SetUp() override {}
};

TEST_F(Lifetime, HealthIs503WhileLoadingAndDraining) {
  options.drain_seconds = 60;
  options.metrics_port = 0;
  server = *Server::Bind(options, config);
  EXPECT_EQ(Refused(Prepare("/health", ""), 503)["code"], "loading");
  Start();
  EXPECT_EQ(Send({"GET", *server->metrics_url() + "/metrics"}).status, 200);
  Refused({"GET", *server->metrics_url() + "/documents"}, 404);

  Stall();
  auto running = std::async(Accepted, Ask(kText));
  ASSERT_TRUE(RunningComesTo(1));
  server->Stop();
  while (Send(Prepare("/health", "")).status == 200) continue;
  EXPECT_EQ(Refused(Ask(kText), 503)["code"], "shutting_down");
  Resume();
  EXPECT_EQ(running.get()["choices"][0]["text"], "ok");
}

int Connect(const std::string& url) {
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{
      AF_INET, htons(std::stoi(url.substr(url.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  return client;
}

bool IsClosedWithin(int client, int milliseconds) {
  pollfd closing{client, POLLRDHUP, 0};
  return poll(&closing, 1, milliseconds) > 0;
}

TEST(Listener, SlowClientsMakeWayAndTimeOut) {
  ListenerOptions options{"127.0.0.1", 0, 2};
  options.request_timeout = std::chrono::seconds(1);
  const auto listener = *Listener::Bind(options);
  listener->Start([](HttpRequest&) { return HttpResponse{.body = "{}"}; }, [] {});
  const std::array clients = {Connect(listener->url()), Connect(listener->url())};
  EXPECT_EQ(Send({"GET", listener->url()}).status, 200);
  EXPECT_TRUE(IsClosedWithin(clients[0], 500));
  int bytes = 0;
  while (bytes < 100 && !IsClosedWithin(clients[1], 50))
    bytes += static_cast<int>(send(clients[1], "G", 1, MSG_NOSIGNAL));
  EXPECT_LT(bytes, 100);
  for (const int client : clients) close(client);
}

}  // namespace
}  // namespace sordino
