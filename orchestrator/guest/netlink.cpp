#include "guest/netlink.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace keepup::guest {
namespace {

constexpr std::uint32_t loopback_index = 1;
constexpr unsigned create = NLM_F_CREATE | NLM_F_ACK;

template <class Value>
std::string raw(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(unsigned type, std::string payload) {
  const nlattr header{static_cast<std::uint16_t>(sizeof(nlattr) + payload.size()), static_cast<std::uint16_t>(type)};
  payload.resize((payload.size() + 3) / 4 * 4);
  return raw(header) + payload;
}
std::string number(unsigned type, std::uint32_t value) { return attribute(type, raw(htonl(value))); }
std::string text(unsigned type, std::string_view value) { return attribute(type, cat(value, '\0')); }
std::string nested(unsigned type, const std::string& content) { return attribute(type | NLA_F_NESTED, content); }

std::string message(unsigned type, unsigned flags, const std::string& body) {
  const nlmsghdr header{static_cast<std::uint32_t>(sizeof(nlmsghdr) + body.size()), static_cast<std::uint16_t>(type),
                        static_cast<std::uint16_t>(NLM_F_REQUEST | flags)};
  return raw(header) + body;
}

// The kernel works through the messages during send(), so every answer is waiting afterwards.
Fd exchange(int protocol, const std::string& messages, const char* doing, const char* hint = "") {
  Fd fd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol));
  if (!fd || send(fd.get(), messages.data(), messages.size(), 0) < 0) throw system_error(cat("cannot ", doing), hint);
  std::array<char, 4096> reply;
  while (recv(fd.get(), reply.data(), reply.size(), MSG_DONTWAIT) > 0) {
    int error = 0;
    std::memcpy(&error, reply.data() + sizeof(nlmsghdr), sizeof error);
    if (error != 0) throw Error(cat("cannot ", doing, ": ", errno_text(-error)), hint);
  }
  return fd;
}

std::string nft_message(unsigned type, const std::string& attributes) {
  return message(NFNL_SUBSYS_NFTABLES << 8U | type, create, raw(nfgenmsg{.nfgen_family = NFPROTO_IPV4}) + attributes);
}

std::string expression(std::string_view name, const std::string& data) {
  return nested(NFTA_LIST_ELEM, text(NFTA_EXPR_NAME, name) + nested(NFTA_EXPR_DATA, data));
}

std::string compare(nft_cmp_ops operation, const std::string& value) {
  return expression("cmp", number(NFTA_CMP_SREG, NFT_REG_1) + number(NFTA_CMP_OP, operation) +
                               nested(NFTA_CMP_DATA, attribute(NFTA_DATA_VALUE, value)));
}

std::string header_field(std::uint32_t offset, nft_cmp_ops operation, const std::string& value) {
  return expression("payload", number(NFTA_PAYLOAD_DREG, NFT_REG_1) +
                                   number(NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER) +
                                   number(NFTA_PAYLOAD_OFFSET, offset) +
                                   number(NFTA_PAYLOAD_LEN, static_cast<std::uint32_t>(value.size()))) +
         compare(operation, value);
}

}  // namespace

void remove_interface(unsigned index) {
  const ifinfomsg link{.ifi_index = static_cast<int>(index)};
  exchange(NETLINK_ROUTE, message(RTM_DELLINK, NLM_F_ACK, raw(link)), "close the network");
}

void route_everything_to_loopback() {
  const ifaddrmsg address{.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = loopback_index};
  const rtmsg route{.rtm_family = AF_INET,
                    .rtm_table = RT_TABLE_MAIN,
                    .rtm_protocol = RTPROT_BOOT,
                    .rtm_scope = RT_SCOPE_HOST,
                    .rtm_type = RTN_LOCAL};
  exchange(NETLINK_ROUTE,
           message(RTM_NEWADDR, create, raw(address) + number(IFA_LOCAL, own_address)) +
               message(RTM_NEWROUTE, create,
                       raw(route) + attribute(RTA_OIF, raw(loopback_index)) + number(RTA_PREFSRC, own_address)),
           "set up the sandbox's routes");
}

Fd redirect_tcp_to(std::uint16_t port) {
  constexpr std::uint32_t protocol_offset = 9;
  constexpr std::uint32_t destination_offset = 16;
  const std::string rule =
      header_field(protocol_offset, NFT_CMP_EQ, raw(std::uint8_t{IPPROTO_TCP})) +
      header_field(destination_offset, NFT_CMP_NEQ, raw(std::uint8_t{IN_LOOPBACKNET})) +
      header_field(destination_offset, NFT_CMP_NEQ, raw(htonl(own_address))) +
      expression("immediate", number(NFTA_IMMEDIATE_DREG, NFT_REG_1) +
                                  nested(NFTA_IMMEDIATE_DATA, attribute(NFTA_DATA_VALUE, raw(htons(port))))) +
      expression("redir", number(NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1));
  const std::string hook =
      number(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT) + number(NFTA_HOOK_PRIORITY, static_cast<std::uint32_t>(-100));
  const std::string batch = raw(nfgenmsg{.res_id = htons(NFNL_SUBSYS_NFTABLES)});
  return exchange(NETLINK_NETFILTER,
                  message(NFNL_MSG_BATCH_BEGIN, 0, batch) +
                      nft_message(NFT_MSG_NEWTABLE, text(NFTA_TABLE_NAME, "keepup")) +
                      nft_message(NFT_MSG_NEWCHAIN, text(NFTA_CHAIN_TABLE, "keepup") + text(NFTA_CHAIN_NAME, "out") +
                                                        nested(NFTA_CHAIN_HOOK, hook) + text(NFTA_CHAIN_TYPE, "nat")) +
                      nft_message(NFT_MSG_NEWRULE, text(NFTA_RULE_TABLE, "keepup") + text(NFTA_RULE_CHAIN, "out") +
                                                       nested(NFTA_RULE_EXPRESSIONS, rule)) +
                      message(NFNL_MSG_BATCH_END, 0, batch),
                  "redirect connections with nftables", "load the kernel's nft_redir module, or use --network none");
}

}  // namespace keepup::guest
