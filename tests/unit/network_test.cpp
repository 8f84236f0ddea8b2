#include "base/error.h"
#include "catch.h"
#include "engine/engine.h"
#include "engine/registry_auth.h"
#include "guest/resolver.h"
#include "network/go_proxy.h"
#include "network/logins/scrubber.h"
#include "network/usage_meter.h"
#include "rules/proxy.h"
#include "rules/tls_hello.h"

using namespace keepup;
using namespace std::string_literals;

namespace {

bool matches(const char* pattern, const char* endpoint) {
  return HostPattern(pattern).matches(parse_endpoint(endpoint));
}

std::string with_length(std::size_t width, const std::string& body) {
  return cat(std::string(width - 1, '\0'), static_cast<char>(body.size()), body);
}
std::string name_extension(const char* name) {
  return cat("\0\0"s, with_length(2, with_length(2, cat('\0', with_length(2, name)))));
}
std::string hello_message(const std::string& extensions) {
  return cat('\1', with_length(3, cat(std::string(34, '\3'), "\0\0\2ab\1\0"s, with_length(2, extensions))));
}
std::string record(const std::string& part) { return cat("\x16\3\1", with_length(2, part)); }

std::string query(const std::string& name, char type) {
  return cat("id\1\0\0\1\0\0\0\0\0\0"s, with_length(1, name), "\4test\0\0"s, type, "\0\1"s);
}

}  // namespace

TEST_CASE("host patterns") {
  CHECK(matches("example.com", "EXAMPLE.com.:80"));
  CHECK_FALSE(matches("example.com", "example.com:22"));
  CHECK(matches("example.com:22", "example.com:22"));
  CHECK_FALSE(matches("example.com:22", "example.com:443"));
  CHECK(matches("example.com:*", "example.com:9"));
  CHECK(matches("*.example.com", "a.b.example.com"));
  for (const char* other : {"example.com", "badexample.com", "a.example.com.test"})
    CHECK_FALSE(matches("*.example.com", other));
  CHECK(matches("B\u00dccher.example", "xn--bcher-kva.example"));
  for (const char* bad : {"", "a b", "a..b", "ex*.com", "a:0", "a:70000", "a:", "0x7f.1", "2130706433", "10.0.0.0/8",
                          "https://a.example/x"})
    CHECK_THROWS_AS(HostPattern(bad), Error);
}

TEST_CASE("a wildcard reaches no private address, and no name a link-local one") {
  for (const char* address : {"93.184.216.34", "2606:2800::1", "172.32.0.1"})
    CHECK(address_objection("a.test", address, false).empty());
  for (const char* address : {"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "100.64.0.1", "::1",
                              "::", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::"}) {
    INFO(address);
    CHECK_FALSE(address_objection("a.test", address, false).empty());
    CHECK(address_objection("a.test", address, true).empty());
  }
  for (const char* address :
       {"169.254.169.254", "::ffff:169.254.169.254", "fe80::1", "fe80::1%eth0", "fd00:ec2::254", "100.100.100.200"}) {
    INFO(address);
    CHECK_FALSE(address_objection("a.test", address, true).empty());
  }
}

TEST_CASE("the caller's proxy settings") {
  const Environment settings{
      {"http_proxy", "h"}, {"HTTPS_PROXY", "s"}, {"no_proxy", ".inner.test, port.test:81,10.0.0.0/8"}};
  CHECK(proxy_for({"a.test", 80}, true, settings) == "h");
  CHECK(proxy_for({"winner.test", 443}, false, settings) == "s");
  CHECK(proxy_for({"port.test", 82}, false, settings) == "s");
  for (const char* exempt : {"inner.test", "a.inner.test", "port.test:81", "10.2.3.4"})
    CHECK(proxy_for(parse_endpoint(exempt), false, settings).empty());
}

TEST_CASE("the TLS server name is found however the hello is cut") {
  using State = TlsHello::State;
  const std::string message = hello_message(name_extension("a.test"));
  for (std::size_t cut = 1; cut < message.size(); ++cut) {
    const std::string bytes = record(message.substr(0, cut)) + record(message.substr(cut));
    CHECK(read_tls_hello(bytes).server_name == "a.test");
    CHECK(read_tls_hello(bytes.substr(0, cut)).state == State::incomplete);
  }
  CHECK(read_tls_hello("GET /").state == State::not_tls);
  CHECK(read_tls_hello(record(hello_message(""))).state == State::complete);
  CHECK(read_tls_hello(record(hello_message(name_extension("a.test") + name_extension("b.test")))).state ==
        State::malformed);
}

TEST_CASE("the resolver gives each name one stand-in, up to its cap") {
  guest::Resolver resolver;
  CHECK(resolver.answer(query("A", 1)).ends_with("\xc6\x12\0\2"s));
  CHECK(resolver.answer(query("a", 1)).ends_with("\xc6\x12\0\2"s));
  CHECK(resolver.name_of(0xc6120002) == "a.test");
  CHECK(resolver.name_of(0xc6120003) == "198.18.0.3");
  CHECK(resolver.answer(query("a", 28)).size() == query("a", 28).size());
  for (std::size_t cut = 0; cut < query("abc", 1).size(); ++cut)
    CHECK(resolver.answer(query("abc", 1).substr(0, cut)).size() <= 12);
  for (std::size_t i = 1; i < guest::Resolver::most_names; ++i) resolver.answer(query(cat(i), 1));
  CHECK((resolver.answer(query("over", 1))[3] & 15) == 2);
  CHECK((resolver.answer(query("a", 1))[3] & 15) == 0);
}

TEST_CASE("usage and an echoed secret are found wherever a reply is cut") {
  const std::string reply =
      R"(data: {"text":"\"usage\": {\"output_tokens\": 999} sk-KEY","usage": {"input_tokens":10,"cache_read_input_tokens":5,"output_tokens":1}} )"
      R"(data: {"usage":null} data: {"usage":{"details":{"a":1},"output_tokens":30}} sk-)";
  for (std::size_t cut = 0; cut < reply.size(); ++cut) {
    UsageMeter meter;
    Scrubber scrubber(std::make_shared<SecretSpellings>(Strings{"sk-KEY"}));
    std::string shown;
    for (std::string piece : {reply.substr(0, cut), reply.substr(cut)}) {
      meter.feed(piece);
      scrubber.feed(piece);
      shown += piece;
    }
    REQUIRE(meter.input_tokens() == 15);
    REQUIRE(meter.output_tokens() == 30);
    REQUIRE(shown + scrubber.rest() == replace_all(reply, "sk-KEY", "******"));
  }
}

TEST_CASE("cached tokens are a part of the input, however a maker counts them") {
  for (const char* usage : {R"("input_tokens": 10, "cache_read_input_tokens": 90)",
                            R"("input_tokens": 100, "input_tokens_details": {"cached_tokens": 90})",
                            R"("prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 90})"}) {
    UsageMeter meter;
    meter.feed(cat(R"({"usage": {)", usage, "}}"));
    CHECK(meter.input_tokens() == 100);
    CHECK(meter.cached_tokens() == 90);
  }
  UsageMeter meter;
  meter.feed(R"({"usage": {"prompt_tokens": 5, "prompt_tokens_details": {"cached_tokens": 900}}})");
  CHECK(meter.cached_tokens() == 5);
}

TEST_CASE("only the Go proxy's own bucket is followed to") {
  CHECK(is_in_go_bucket("https://storage.googleapis.com/proxy-golang-org-prod/a%2Fb:v1.zip?Signature=a..b"));
  for (const char* rest : {"/other/a.zip", "/proxy-golang-org-prod-2/a", "/proxy-golang-org-prod/../other/a",
                           "/proxy-golang-org-prod/.%2E/a", ".test/proxy-golang-org-prod/a"})
    CHECK_FALSE(is_in_go_bucket(cat("https://storage.googleapis.com", rest)));
}

TEST_CASE("API versions are compared as numbers") {
  CHECK(choose_api_version("1.41") == "1.41");
  CHECK(choose_api_version("1.100") == "1.47");
  CHECK_THROWS_AS(choose_api_version("1.9"), Error);
  CHECK(registry_of("debian:12") == "docker.io");
  CHECK(registry_of("localhost:5000/a/b") == "localhost:5000");
}
