#include "base/json.h"
#include "base/path.h"
#include "base/units.h"
#include "catch.h"
#include "cli/record_formats.h"
#include "yaml/node.h"

using namespace keepup;

TEST_CASE("text that a terminal would obey is escaped") {
  CHECK(printable("caf\xc3\xa9 ok") == "caf\xc3\xa9 ok");
  CHECK(printable("a\x1b[2J\n\xff\xc2\x9b") == "a\\x1b[2J\\n\\xff\\xc2\\x9b");
  CHECK(shell_line({"git", "a b", "it's", "", "x\ny"}) == "git 'a b' 'it'\\''s' '' $'x\\ny'");
  CHECK(Json("\xff\xc2\x9b").dump() == "\"\\ufffd\\u009b\"");
}

TEST_CASE("durations, sizes and times are read as people write them") {
  CHECK(parse_duration("1h30m").count() == 5'400'000);
  CHECK(parse_duration("90").count() == 90'000);
  CHECK(parse_duration("1.5 s").count() == 1500);
  CHECK(parse_size("1.5 GiB") == 3 << 29);
  CHECK(parse_size("512mb") == 512 << 20);
  CHECK(parse_time("1970-01-02T01:00:00.250+01:00") == 86'400'250);
  CHECK(format_time(86'400'250) == "1970-01-02T00:00:00.250Z");
  for (const char* bad : {"", "-1", "ten", "5x", "1e9", "1,5", "99999999999999999999999"}) {
    CHECK_THROWS_AS(parse_duration(bad), Error);
    CHECK_THROWS_AS(parse_size(bad), Error);
  }
}

TEST_CASE("paths are compared by whole names") {
  CHECK(is_within("/a/b", "/a"));
  CHECK_FALSE(is_within("/ab", "/a"));
  CHECK(absolute_path("../x/./y//", "/a/b") == "/a/x/y");
  CHECK_FALSE(is_clean_path("/a/../b"));
  CHECK(path_match("/a/**/*.pem", "/a/k.pem"));
  CHECK(path_match("/a/**/*.pem", "/a/b/c/k.pem"));
  CHECK_FALSE(path_match("/a/*.pem", "/a/b/k.pem"));
  CHECK(path_match("/a/out", "/a/out/deep/file"));
}

TEST_CASE("YAML scalars stay as typed") {
  const yaml::Node root = yaml::parse("a: NO\nb: 01234\nc: ~\nd:\ne: &e {x: 1}\nf: {<<: *e, y: 2}\ng: null\n", "f");
  CHECK(root["a"].text() == "NO");
  CHECK(root["b"].text() == "01234");
  CHECK(root["c"].text() == "~");
  CHECK(root["d"].is_empty());
  CHECK(root["f"]["x"].text() == "1");
  CHECK(yaml::parse("", "f").entries().empty());
  CHECK(yaml::parse("---\na: 1\n---\n", "f")["a"].text() == "1");
}

TEST_CASE("bad YAML is named with its place") {
  CHECK_THROWS_WITH(yaml::parse("a: 1\na: 2\n", "f"), says("f:2:1: repeated key 'a'"));
  CHECK_THROWS_WITH(yaml::parse("a: &a [*a]\n", "f"), says("refers to itself"));
  CHECK_THROWS_WITH(yaml::parse("a:\n\tb: 1\n", "f"), says("f:2") && says("tab"));
  CHECK_THROWS_WITH(yaml::parse("a: 1\nb: caf\xe9\n", "f"), says("f:2") && says("UTF-8"));
  CHECK_THROWS_WITH(yaml::parse("a: 1\n---\nb: 2\n", "f"), says("first document"));
  CHECK_THROWS_AS(yaml::parse(",", "f"), Error);
  CHECK_THROWS_AS(yaml::parse(std::string(5000, '['), "f"), Error);
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) bomb += cat('a', i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  CHECK_THROWS_WITH(yaml::parse(bomb, "f"), says("values"));
}

TEST_CASE("a target is neither a formula nor markup") {
  const auto record = [](const char* target) { return Json::object({{"target", target}}); };
  CHECK_THAT(cli::csv_row(record("plain")), says(",plain,"));
  CHECK_THAT(cli::csv_row(record("=1+1")), says(",'=1+1,"));
  CHECK_THAT(cli::csv_row(record(" @x;=y,\"")), says(",\"' @x;'=y,\"\"\","));
  CHECK_THAT(cli::markdown_row(record("<b>|[a](u)\n")), says("&lt;b&gt;\\|\\[a\\]\\(u\\)\\\\n"));
}
