#include "server/keys.h"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "base/files.h"
#include "oblivious/secret.h"
#include "server/key_file.h"
#include "support/scratch_folder.h"
#include "support/taint.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

Keyring ThreeTenants() {
  Config config;
  config.tenants = {{"acme", {HashKey("a"), HashKey("")}, Share::kNone, "acme"},
                    {"revoked", {}, Share::kNone, "revoked"},
                    {"bolt", {HashKey("b"), HashKey("c")}, Share::kNone, "bolt"}};
  return Keyring(config);
}

TEST(Keyring, AKeyNamesItsTenant) {
  const Keyring keyring = ThreeTenants();
  EXPECT_FALSE(keyring.is_open());
  EXPECT_EQ(keyring.Authenticate("a"), TenantId{0});
  EXPECT_EQ(keyring.Authenticate("b"), TenantId{2});
  EXPECT_EQ(keyring.Authenticate("c"), keyring.FindByName("bolt"));
  EXPECT_FALSE(keyring.FindByName("default"));
  for (const std::string& key : {std::string("d"), std::string(), ToHex(HashKey("a"))}) {
    EXPECT_FALSE(keyring.Authenticate(key));
  }
}

TEST(Keyring, WithoutTenantsThereIsOneAndNoKey) {
  const Keyring keyring{Config()};
  EXPECT_TRUE(keyring.is_open());
  EXPECT_EQ(keyring.tenants().size(), 1);
  EXPECT_EQ(keyring.Authenticate(""), TenantId{0});
  EXPECT_EQ(keyring.Authenticate("anything"), TenantId{0});
}

TEST(Keyring, HashesAreThoseOfSha256sum) {
  EXPECT_EQ(ToHex(HashKey("abc")),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(KeyringTaint, NoBranchDependsOnTheKey) {
  const Keyring keyring = ThreeTenants();
  const SecretText secret = Classify("b");
  const std::string_view key(reinterpret_cast<const char*>(secret.data()), secret.size());
  EXPECT_TRUE(IsTainted(HashKey(key)));
  EXPECT_EQ(CountLeaks([&] { EXPECT_EQ(keyring.Authenticate(key), TenantId{2}); }), 0);

  // Control: an ordinary comparison stops at the first difference.
  EXPECT_GT(CountLeaks([&] { EXPECT_TRUE(HashKey(key) != HashKey("a")); }), 0);
}

class KeyFile : public testing::Test {
 protected:
  void Write(std::string_view text) const { ASSERT_TRUE(WriteFileAtomically(path, text).ok()); }
  std::string Read() const { return *ReadFile(path); }

  // Returns the new key's hash.
  std::string Add(const std::string& tenant, std::optional<Share> share = {}) const {
    const Result<std::string> key = AddKey(path, tenant, share);
    EXPECT_TRUE(key.ok()) << key.error().message << "\n" << Read();
    return key.ok() ? ToHex(HashKey(*key)) : "";
  }

  // Returns the error, if any.
  std::string Revoke(const std::string& tenant, std::string_view prefix = "") const {
    const auto revoked = RevokeKeys(path, tenant, prefix);
    return revoked.ok() ? "" : revoked.error().message;
  }

  ScratchFolder folder;
  const fs::path path = folder.path() / "sordino.toml";
  const std::string a = std::string(64, 'a');
  const std::string b = "ab" + std::string(62, 'b');
};

TEST_F(KeyFile, IsCreatedPrivateAndHoldsOnlyHashes) {
  const std::string key = *AddKey(path, "acme", Share::kNone);
  EXPECT_EQ(Read(), fmt::format("[[tenants]]\nname = \"acme\"\nkey_sha256 = \"{}\"\n"
                                "share = \"none\"\n",
                                ToHex(HashKey(key))));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  EXPECT_EQ(Keyring(*ReadConfig(path)).Authenticate(key), TenantId{0});
}

TEST_F(KeyFile, RevokingTheLastKeyDoesNotOpenTheServer) {
  const std::string key = *AddKey(path, "acme", {});
  EXPECT_EQ(Revoke("acme"), "");
  const Keyring keyring(*ReadConfig(path));
  EXPECT_FALSE(keyring.is_open());
  EXPECT_FALSE(keyring.Authenticate(key));
  EXPECT_FALSE(keyring.Authenticate(""));
}

TEST_F(KeyFile, KeepsCommentsAndLayout) {
  const auto file = [](const std::string& keys) {
    return "\xEF\xBB\xBF# Ours.\r\n[[tenants]]\r\n  name='é' # Who.\r\n  key_sha256 = [\r\n" +
           keys + "  ] # Keys.\r\n\r\n[sharing]\r\n";
  };
  Write(file("    '" + a + "' # Laptop.\r\n"));
  const std::string added = Add("é");
  EXPECT_EQ(Read(), file("    '" + a + "', # Laptop.\r\n    \"" + added + "\",\r\n"));
  EXPECT_EQ(Revoke("é", added.substr(0, 12)), "");
  EXPECT_EQ(Read(), file("    '" + a + "', # Laptop.\r\n"));
  EXPECT_EQ(Revoke("é"), "");
  EXPECT_EQ(Read(), file("    # Laptop.\r\n"));
}

TEST_F(KeyFile, AnyEditsOfAnyLayoutKeepEveryComment) {
  const std::vector<std::string> layouts = {
      "# 1",
      "tenants = [] # 1",
      "\xEF\xBB\xBFtenants = [{name = 'é', key_sha256 = '{a}'}] # 1",
      "tenants = [ # 1\n {name = 'é', key_sha256 = ['{a}','{b}',] }\n]\n[sharing]",
      "[[tenants]] # 1\nname = 'é'\nkey_sha256 = '''{a}'''",
      "[[tenants]]\nshare='none'\nname = 'é'\nkey_sha256 = [ '{a}' # 1 ,]\n , '{b}' ]\n[sharing]",
      "[[tenants]]\r\n'key_sha256' = [\r\n# 1\r\n]\r\nname = \"\\u00e9\"\r\n",
  };
  const std::vector<std::string> names = {"é", R"(a "b" \c)"};
  std::mt19937 random(1);
  for (std::string layout : layouts) {
    for (const auto& [mark, hash] : {std::pair{"{a}", a}, std::pair{"{b}", b}}) {
      if (const size_t at = layout.find(mark); at != layout.npos) layout.replace(at, 3, hash);
    }
    for (int step = 0; step < 40; ++step) {
      if (step % 8 == 0) Write(layout);
      const std::vector<TenantConfig> tenants = ReadConfig(path)->tenants;
      if (tenants.empty() || random() % 2 == 0) {
        Add(names[random() % 2], random() % 2 == 0 ? std::optional(Share::kNone) : std::nullopt);
      } else {
        const TenantConfig& tenant = tenants[random() % tenants.size()];
        const size_t key = random() % (tenant.keys.size() + 1);
        ASSERT_EQ(Revoke(tenant.name, key < tenant.keys.size() ? ToHex(tenant.keys[key]) : ""), "")
            << Read();
      }
      ASSERT_THAT(Read(), HasSubstr("# 1"));
    }
  }
}

TEST_F(KeyFile, ARefusedEditChangesNothing) {
  EXPECT_THAT(Revoke("acme"), HasSubstr("No such file"));
  EXPECT_THAT(AddKey(path / "x.toml", "acme", {}).error().message, HasSubstr("folder"));
  for (const char* name : {"", "a\nb", "\xFF"}) EXPECT_FALSE(AddKey(path, name, {}).ok());
  EXPECT_FALSE(fs::exists(path));

  const std::string text = fmt::format("[[tenants]]\nname='acme'\nkey_sha256=['{}','{}']", a, b);
  Write(text);
  EXPECT_THAT(Revoke("bolt"), HasSubstr("no tenant named"));
  EXPECT_THAT(Revoke("acme", "A"), HasSubstr("several keys"));
  EXPECT_THAT(Revoke("acme", "c"), HasSubstr("no keys"));
  EXPECT_EQ(Read(), text);

  Write("typo = 1");
  EXPECT_THAT(AddKey(path, "acme", {}).error().message, HasSubstr(":1: unknown key"));
  EXPECT_EQ(Read(), "typo = 1");
}

TEST_F(KeyFile, ConcurrentEditsLoseNothing) {
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 5; ++i) Add("acme");
      });
    }
  }
  EXPECT_EQ(ReadConfig(path)->tenants.at(0).keys.size(), 20);
}

}  // namespace
}  // namespace sordino
