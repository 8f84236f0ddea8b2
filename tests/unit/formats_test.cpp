#include "base/error.h"
#include "base/files.h"
#include "base/subprocess.h"
#include "base/utf8.h"
#include "catch.h"
#include "digest/digest.h"
#include "engine/http.h"
#include "engine/tar.h"
#include "fixtures.h"
#include "rules/tool_effects.h"
#include "yaml/encoding.h"

using namespace keepup;

namespace {

std::string utf16(const std::u16string& text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8U);
    bytes += little_endian ? cat(low, high) : cat(high, low);
  }
  return bytes;
}

}  // namespace

TEST_CASE("UTF-8 and UTF-16 give the same text, with or without a byte-order mark") {
  const std::u16string wide = u"a: caf\u00e9 \U0001f642\r\n";
  for (const std::string& bytes :
       {std::string("a: caf\u00e9 \U0001f642\r"), std::string("\ufeff\ufeffa: caf\u00e9 \U0001f642\n"),
        utf16(wide, true), utf16(wide, false), utf16(u"\ufeff" + wide, true), utf16(u"\ufeff" + wide, false)})
    CHECK(yaml::normalize_text(bytes, "f") == "a: caf\u00e9 \U0001f642\n");
}

TEST_CASE("a file that is empty, or has only a byte-order mark, is empty") {
  for (const char* bytes : {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"})
    CHECK(yaml::normalize_text(bytes, "f").empty());
}

TEST_CASE("a file of a few bytes is read as it is") {
  for (const char* text : {"\n", "{}", "a:\n", "\u00e9"}) CHECK(yaml::normalize_text(text, "f") == text);
}

TEST_CASE("bytes that are not text are named with their line") {
  CHECK_THROWS_WITH(yaml::normalize_text("a: 1\rb: caf\xe9", "f"), says("f:2: the byte \\xe9"));
  CHECK_THROWS_WITH(yaml::normalize_text("a: 1\n\nb: \x1b[0m", "f"), says("f:3: the byte \\x1b"));
  CHECK_THROWS_WITH(yaml::normalize_text(utf16(u"\ufeffa: 1\nb: \xd83dx", true), "f"), says("f:2"));
}

TEST_CASE("a NUL does not cut a file short unnoticed") {
  CHECK_THROWS_WITH(yaml::normalize_text(cat("a: 1\n", '\0', "hide: [key]\n"), "f"), says("f:2: the byte \\x00"));
  CHECK_THROWS_AS(yaml::normalize_text(cat("a: 1\n", '\0'), "f"), Error);
}

TEST_CASE("overlong, cut and surrogate sequences are not characters") {
  CHECK(first_character("\u20acx").code == 0x20ac);
  for (const char* bytes : {"\xc0\xaf", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\x80"})
    CHECK(first_character(bytes).length == 0);
  CHECK(valid_utf8_length("a\u20ac\xe2\x82") == 4);
}

TEST_CASE("base64 has two alphabets") {
  CHECK(base64("\xfb\xff") == "+/8=");
  CHECK(base64_url("\xfb\xff") == "-_8=");
  CHECK(base64_decode("+/8=") == "\xfb\xff");
  CHECK_FALSE(base64_decode("not base64!"));
}

TEST_CASE("tar reads back long names, names that are not UTF-8, and links") {
  const std::string name = cat(std::string(150, 'n'), "\xe9");
  TarWriter tar;
  tar.add_folder("folder", 0755);
  tar.add_file(cat("folder/", name), "content", 0600);
  tar.add_symlink("folder/link", name);
  const Scratch scratch;
  REQUIRE(capture({.argv = {find_system_program("tar"), "-xf", "-"}, .folder = scratch.path(""), .input = tar.finish()})
              .status == 0);
  CHECK(read_link(scratch.path("folder/link")) == name);
  CHECK(read_file(scratch.path("folder/link")) == "content");
}

TEST_CASE("equal trees give equal archives, which have no time in them") {
  const auto archive = [](const char* content) {
    TarWriter tar;
    tar.add_file("file", content, 0644);
    return tar.finish();
  };
  constexpr std::size_t time_field = 136;
  CHECK(archive("a") == archive("a"));
  CHECK(archive("a") != archive("b"));
  CHECK(archive("a").substr(time_field, 11) == "00000000000");
}

TEST_CASE("a URL's port is its scheme's unless it names one") {
  CHECK(endpoint_of_url("https://a.test/v1").port == 443);
  CHECK(endpoint_of_url("http://a.test").port == 80);
  CHECK(endpoint_of_url("http://a.test:8080/b:1").port == 8080);
  CHECK(endpoint_of_url("https://a.test/b.test").host == "a.test");
  CHECK_THROWS_AS(endpoint_of_url("https://"), Error);
}
