#include "server/tenants.h"

#include <strings.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "server/limits.h"

namespace sordino {
namespace {

std::string BearerKey(const HttpRequest& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.Header("Authorization");
  if (strncasecmp(header.c_str(), kScheme.data(), kScheme.size()) != 0) return "";
  return header.substr(std::min(header.size(), header.find_first_not_of(' ', kScheme.size())));
}

ApiError WrongKey(const std::string& key) {
  return {401, key.empty() ? "send a key, as 'Authorization: Bearer KEY'" : "the key is wrong",
          "invalid_api_key"};
}

// Empty for a header that is not asked for.
ApiResult<std::string> RequiredHeader(const HttpRequest& request, const std::string& name) {
  if (name.empty()) return "";
  std::string value = request.Header(name);
  if (IsValidName(value) && value.size() <= kMaxCustomerBytes) return value;
  return ApiError{
      400,
      fmt::format("this key needs the header {} once, of 1 to {} bytes", name, kMaxCustomerBytes),
      "missing_header"};
}

// No name has a line break, so one gateway's parties are never another key's.
PartyId PartyOf(const std::string& party, const std::string& customer) {
  PartyId id{};
  std::memcpy(&id, HashKey(party + '\n' + customer).data(), sizeof id);
  return id;
}

}  // namespace

struct Tenants::Account {
  uint64_t queue;
  Policy policy = {};
  Quota quota = {};
  Clock::time_point last_seen = {};
};

struct Tenants::Ticket : Caller {
  ~Ticket() {
    const std::lock_guard lock(owner.mutex_);
    owner.tickets_.erase(place);
    --estate->running;
    account->quota.Leave();
    account->last_seen = Clock::now();
    owner.left_.notify_all();
  }

  Tenants& owner;
  std::shared_ptr<Estate> estate;
  std::shared_ptr<Account> account;
  std::string key;
  std::list<Ticket*>::iterator place = {};
  std::atomic<bool> has_lost_key = false;
};

Tenants::Tenants(const Config& config, Engine& engine)
    : engine_(engine), config_(config), keyring_(config) {
  uint32_t next_room = 0;
  for (const TenantConfig& tenant : keyring_.tenants()) {
    Estate& estate =
        *(estates_[tenant.name] = std::make_shared<Estate>(tenant.gateway.has_value()));
    while (estate.rooms.size() < tenant.rooms()) estate.rooms.push_back({TenantId{next_room++}});
  }
}

void Tenants::Update(const Config& config) {
  const std::lock_guard lock(mutex_);
  const Keyring before = std::exchange(keyring_, Keyring(config, keyring_.is_open()));
  config_ = config;
  const auto resize = [&](Estate& estate, size_t rooms) {
    for (; estate.rooms.size() > rooms; estate.rooms.pop_back())
      engine_.CloseRoom(estate.rooms.back().id);
    while (estate.rooms.size() < rooms) estate.rooms.push_back({engine_.OpenRoom()});
  };
  std::erase_if(estates_, [&](const auto& entry) {
    const std::optional<TenantId> index = keyring_.FindByName(entry.first);
    const bool stays = index && before.is_open() == keyring_.is_open() &&
                       keyring_.tenant(*index).gateway.has_value() == entry.second->is_gateway;
    if (!stays) resize(*entry.second, 0);
    return !stays;
  });
  for (const TenantConfig& tenant : keyring_.tenants()) {
    std::shared_ptr<Estate>& estate = estates_[tenant.name];
    if (!estate) estate = std::make_shared<Estate>(tenant.gateway.has_value());
    resize(*estate, tenant.rooms());
  }
  for (Ticket* ticket : tickets_) {
    const std::optional<TenantId> index = keyring_.Authenticate(ticket->key);
    if (!index || estates_[keyring_.tenant(*index).name] != ticket->estate)
      ticket->has_lost_key = true;
  }
}

ApiResult<const TenantConfig*> Tenants::OwnerOf(HttpRequest& request) const {
  const std::string key = BearerKey(request);
  const std::optional<TenantId> index = keyring_.Authenticate(key);
  if (!index) return WrongKey(key);
  request.Note("tenant", keyring_.tenant(*index).name);
  return &keyring_.tenant(*index);
}

ApiStatus Tenants::Authenticate(HttpRequest& request) const {
  const std::lock_guard lock(mutex_);
  SORDINO_TRY(OwnerOf(request));
  return kAccepted;
}

ApiStatus Tenants::AuthenticateAdmin(const HttpRequest& request) const {
  const std::lock_guard lock(mutex_);
  if (!config_.admin_keys) return kAccepted;
  Config admin;
  admin.tenants.emplace_back().keys = *config_.admin_keys;
  const std::string key = BearerKey(request);
  if (Keyring(admin).Authenticate(key)) return kAccepted;
  return WrongKey(key);
}

ApiStatus Tenants::CheckLoad(const Estate& estate) const {
  // The last quarter is for tenants that have little running, so that no flood can shut them out.
  const size_t most = config_.max_requests;
  const bool is_heavy = estates_.size() > 1 && estate.running > most / 16;
  if (tickets_.size() < (is_heavy ? most - most / 4 : most)) return kAccepted;
  return ApiError{503, "the server is overloaded", "overloaded", {}, 1};
}

ApiResult<std::shared_ptr<const Caller>> Tenants::Admit(HttpRequest& request) {
  const std::lock_guard lock(mutex_);
  SORDINO_ASSIGN(const TenantConfig* tenant, OwnerOf(request));
  static const Gateway kNoGateway;
  const Gateway& gateway = tenant->gateway ? *tenant->gateway : kNoGateway;
  SORDINO_ASSIGN(const std::string name, RequiredHeader(request, gateway.tenant_header));
  SORDINO_ASSIGN(const std::string party, RequiredHeader(request, gateway.party_header));
  const std::shared_ptr<Estate>& estate = estates_.at(tenant->name);
  SORDINO_TRY(CheckLoad(*estate));

  Prune(*estate);
  std::shared_ptr<Account>& account = estate->accounts[name];
  if (!account) account = std::make_shared<Account>(++queues_);
  const auto own = gateway.customers.find(name);
  Customer terms =
      own == gateway.customers.end() ? Customer{tenant->share, tenant->policy} : own->second;
  account->policy = terms.policy;
  SORDINO_TRY(account->quota.Enter(terms.policy, Clock::now()));
  const std::optional<TenantId> room =
      Lease(*estate, account, std::chrono::seconds(gateway.lease_seconds));
  if (!room) terms.policy.cache_mode = CacheMode::kOff;

  const Caller caller{room.value_or(estate->rooms[0].id),
                      PartyOf(tenant->party, party),
                      terms.share,
                      terms.policy,
                      account->queue,
                      config_.allow_grammars};
  const std::shared_ptr<Ticket> ticket(
      new Ticket{caller, *this, estate, account, BearerKey(request)});
  ticket->is_revoked = [self = ticket.get()] { return self->has_lost_key.load(); };
  ticket->charge = [self = ticket.get()](size_t tokens) {
    const std::lock_guard charging(self->owner.mutex_);
    self->account->quota.Charge(tokens);
  };
  ticket->place = tickets_.insert(tickets_.end(), ticket.get());
  ++estate->running;
  return ticket;
}

std::optional<TenantId> Tenants::Lease(Estate& estate, const std::shared_ptr<Account>& account,
                                       Clock::duration idle) {
  const auto own = std::ranges::find(estate.rooms, account, &Room::holder);
  if (own != estate.rooms.end()) return own->id;
  const auto free_from = [&](const Room& room) {
    if (!room.holder) return Clock::time_point::min();
    return room.holder->quota.running() > 0 ? Clock::time_point::max()
                                            : room.holder->last_seen + idle;
  };
  Room& room = *std::ranges::min_element(estate.rooms, {}, free_from);
  if (free_from(room) > Clock::now()) return std::nullopt;
  if (room.holder) engine_.Forget(room.id);
  room.holder = account;
  return room.id;
}

void Tenants::Prune(Estate& estate) {
  if (estate.accounts.size() <= 2 * estate.accounts_kept) return;
  std::erase_if(estate.accounts, [now = Clock::now()](const auto& entry) {
    Account& account = *entry.second;
    return entry.second.use_count() == 1 && account.quota.IsSettled(account.policy, now);
  });
  estate.accounts_kept = estate.accounts.size();
}

void Tenants::AwaitIdle(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  left_.wait_for(lock, patience, [&] { return tickets_.empty(); });
}

bool Tenants::Forget(const std::string& name) {
  const std::lock_guard lock(mutex_);
  for (const auto& [owner, estate] : estates_) {
    const bool is_customer = estate->is_gateway && name.starts_with(owner + "/");
    if (name != owner && !is_customer) continue;
    const auto account =
        is_customer ? estate->accounts.find(name.substr(owner.size() + 1)) : estate->accounts.end();
    for (Room& room : estate->rooms) {
      if (is_customer && (account == estate->accounts.end() || room.holder != account->second))
        continue;
      engine_.Forget(room.id);
      // A request that is still being read would use the room, so only an idle one is freed.
      if (room.holder && room.holder->quota.running() == 0) room.holder.reset();
    }
    return true;
  }
  return false;
}

std::map<std::string, std::optional<TenantId>> Tenants::Audiences() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::optional<TenantId>> audiences;
  for (const TenantConfig& tenant : keyring_.tenants()) {
    if (tenant.gateway) continue;
    const TenantId room = estates_.at(tenant.name)->rooms[0].id;
    audiences[tenant.name] = tenant.share == Share::kNone ? std::nullopt : std::optional(room);
  }
  return audiences;
}

}  // namespace sordino
