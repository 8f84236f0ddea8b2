#include <fcntl.h>

#include "base/tree_copy.h"
#include "catch.h"
#include "fixtures.h"
#include "profile/commands.h"
#include "profile/dockerfile.h"
#include "profile/loader.h"
#include "profile/project/compose_values.h"
#include "profile/project/interpolation.h"
#include "team/version.h"
#include "wire/setup_arguments.h"
#include "workspace/setup/setup_folder.h"
#include "yaml/jsonc.h"

using namespace keepup;

namespace {

class ProjectOnDisk {
 public:
  explicit ProjectOnDisk(const std::string& profile) {
    write("file", "");
    scratch_.write("home/.config/keepup/profiles/p.yaml", profile);
  }

  void write(const char* name, const std::string& text) const { scratch_.write(cat("work/", name), text); }
  Configuration load(const char* profile = "p") const {
    return load_layers({scratch_.path("work"), {cat("HOME=", scratch_.path("home")), "TOKEN=made-up!token"}, profile},
                       {[](const Caller& /*caller*/, const std::string& /*name*/) { return std::nullopt; }});
  }

 private:
  Scratch scratch_;
};

Strings port_texts(const std::string& text) {
  Strings texts;
  for (const PortPair& ports : compose_ports(text)) texts.push_back(ports.text());
  return texts;
}

}  // namespace

TEST_CASE("Compose's variables are filled in") {
  const Environment variables{{"A", "a"}, {"EMPTY", ""}, {"SLY", "$A"}};
  const auto fill = [&](const char* text) { return interpolate_compose(text, looking_in(variables)); };
  CHECK(fill("$A-${A}b $$A $ $1 $NONE. $SLY") == "a-ab $A $ $1 . $A");
  CHECK(fill("${EMPTY-x}|${EMPTY:-x}|${NONE-x}|${NONE:-${A}:1}|${A:-${NONE?unused}}") == "|x|x|a:1|a");
  CHECK(fill("${EMPTY+x}|${EMPTY:+x}|${A:+x}|${NONE+x}|${EMPTY?}") == "x||x||");
  CHECK_THROWS_WITH(fill("${EMPTY:?say why}"), "the variable EMPTY is not set: say why");
  for (const char* broken : {"${A", "${}", "${A:}", "${A/b}", "${1}"}) CHECK_THROWS_AS(fill(broken), Error);
}

TEST_CASE("a dev container's variables are filled in, and a shell's are left") {
  const Environment image{{"PATH", "/bin"}};
  CHECK(with_image_variables("${containerEnv:PATH}:${containerEnv:NO:http://x} ${HOME} ${a:-${containerEnv:PATH}} }",
                             image) == "/bin:http://x ${HOME} ${a:-/bin} }");
}

TEST_CASE("Compose's short forms") {
  CHECK(port_texts("5432") == Strings{"5432"});
  CHECK(port_texts("[::1]:81:80/tcp") == Strings{"81:80"});
  CHECK(port_texts("127.0.0.1::80") == Strings{"80"});
  CHECK(port_texts("91-92:81-82") == Strings{"91:81", "92:82"});
  CHECK(port_texts("53:53/udp").empty());
  for (const char* broken : {"", "a", "1-999", "9-8", "65535:1-2"}) CHECK_THROWS_AS(compose_ports(broken), Error);
  CHECK(compose_volume("./a:/b:z,ro").is_read_only);
  CHECK(compose_volume("~/a:/b:cached").source == "~/a");
  CHECK(compose_volume("named:/b").source.empty());
  CHECK(compose_volume("/b").source.empty());
  CHECK(container_path("/usr/src/app/") == "/usr/src/app");
  for (const char* taken : {"/", "a", "/.keepup/link", "/a/../.keepup-guest", "/proc/self"})
    CHECK_THROWS_AS(container_path(taken), Error);
}

TEST_CASE("an image's arguments go to a shell only when they need one") {
  CHECK(parse_arguments(R"(postgres -c a=b --save "" 'c; $d' e\ f)") ==
        Strings{"postgres", "-c", "a=b", "--save", "", "c; $d", "e f"});
  CHECK(parse_arguments("a; b") == Strings{"sh", "-c", "a; b"});
  CHECK(parse_arguments(R"(["a; b"])") == Strings{"a; b"});
  CHECK(parse_command("[ -e a ]") == Strings{"sh", "-c", "[ -e a ]"});
  CHECK(split_quoted("sh -c \"a && $(b)\"\n") == Strings{"sh", "-c", "a && $(b)"});
  CHECK_THROWS_AS(split_quoted("a 'b"), Error);
  const wire::SetupSteps steps{{{"a", "", ";b"}, {"&c"}}, {{" d"}}};
  CHECK(wire::setup_steps(wire::setup_arguments(steps)) == steps);
}

TEST_CASE("comments and trailing commas are not part of JSON's strings") {
  const yaml::Node root = yaml::parse_jsonc(R"(// "a",]
    {"url": "http://x/*y*/,}", "path": "c:\\", "list": [1, true, /* , */ ], // b
    })",
                                            "file");
  CHECK(root["url"].text() == "http://x/*y*/,}");
  CHECK(root["path"].text() == "c:\\");
  CHECK(root["list"].texts() == Strings{"1", "true"});
  CHECK(root["list"].place == "file: list");
  for (const char* broken : {"[1,,]", "{\"a\": 1 /*", "\"a", ""})
    CHECK_THROWS_AS(yaml::parse_jsonc(broken, "file"), Error);
}

TEST_CASE("a build is sent what its Dockerfile can read") {
  CHECK(context_sources("FROM a\nRUN b") == Strings{});
  CHECK(context_sources("copy --chown=1 a* \\\n ./b/ /c/\nCOPY --from=x /d /d") == Strings{"/a*", "/b"});
  for (const char* any : {"COPY . /a", "COPY $A /a", R"(COPY ["a b", "/a"])", "RUN --mount=target=/a b"})
    CHECK_FALSE(context_sources(any));
  CHECK(executed_sources("COPY a /\nRUN b\nCOPY . /") == Strings{"/a"});
}

TEST_CASE("services and set-ups that cannot work are refused with their place") {
  CHECK(ProjectOnDisk("services: {a: {image: x, ports: [1]}, b: {command: y, depends_on: [a]}}")
            .load()
            .profile.services.size() == 2);
  const std::map<std::string, std::string> faults{
      {"services: {a: }", "is empty"},
      {"services: {a: {ports: [1]}}", "has nothing to run"},
      {"services: {a/b: {image: x}}", "is not a service's name"},
      {"services: {a: {image: x, depends_on: [b]}}", "which is no service"},
      {"services: {a: {image: x, depends_on: [b]}, b: {image: x, depends_on: [a]}}", "depends on itself"},
      {"services: {a: {image: x, ports: [1]}, b: {image: x, ports: ['2:1']}}", "and so does the service 'a'"},
      {"{extends: full-access, services: {a: {image: x}}}", "this machine's own network"},
      {"setup: {inputs: [a]}", "has nothing to run"},
      {"setup: {run: ['']}", "the command is empty"},
      {"setup: {run: [echo a: b]}", "expected one value"},
      {"private_directories: [..]", "is not one folder in the workspace"},
      {"private_directories: [.git/hooks]", "is a protected path"},
      {"private_directories: [a, a/b]", "is in another private one"},
      {"compose: absent.yaml", "does not exist"}};
  for (const auto& fault : faults)
    CHECK_THROWS_WITH(ProjectOnDisk(fault.first).load(), says("p.yaml:1:") && says(fault.second));
}

TEST_CASE("each part of a project's environment needs trust, and a version keeps its order") {
  const ProjectOnDisk project("");
  project.write(".keepup/profiles/own.yaml",
                "setup: {run: [z, [a, b], z], allowed_domains: [a.test]}\nprivate_directories: [deps]\n"
                "services: {db: {image: x, command: [z, a], env: {a.b: c}}}");
  const Configuration config = project.load("own");
  CHECK(texts_of(config.trust.widenings) == Strings{"service:db", "image:x", "setup:z", "setup:a b", "host:a.test",
                                                    cat("private:", config.caller.workspace, "/deps")});
  const Json content = content_of(config.profile, config.caller);
  CHECK_FALSE(has_text(content.dump(), config.caller.workspace));
  const Profile opened = open_version(content, "version", config.caller).profile;
  CHECK(opened.setup.steps == config.profile.setup.steps);
  CHECK(opened.services == config.profile.services);
}

TEST_CASE("an error in a Compose file does not give away a variable") {
  const ProjectOnDisk project("compose: compose.yaml");
  project.write("compose.yaml", "services: {a: {image: x, environment: [TOKEN]}}");
  CHECK(project.load().profile.services.at("a").variables.at("TOKEN") == "made-up!token");
  for (const char* key : {"image", "ports", "user", "env_file", "volumes"}) {
    project.write("compose.yaml", cat("services: {a: {", key, ": '${TOKEN}:1:2:x'}}"));
    CHECK_THROWS_WITH(project.load(), says("compose.yaml:1:") && !says("made-up"));
  }
}

TEST_CASE("the question about trust does not give away a variable") {
  const ProjectOnDisk project("devcontainer: true");
  project.write(".devcontainer.json", R"({"image": "x", "postCreateCommand": ["echo", "${localEnv:TOKEN}"]})");
  const std::string asked = join(texts_of(project.load().trust.widenings), " ");
  CHECK_THAT(asked,
             says("env:TOKEN") && says("image:x") && says("setup:[\"echo\",\"${localEnv:TOKEN}") && !says("made-up"));
  for (const char* source :
       {R"("dockerFile": "${localEnv:TOKEN}")", R"("dockerFile": "file", "context": "${localEnv:TOKEN}")",
        R"("service": "a", "dockerComposeFile": "${localEnv:TOKEN}")"}) {
    project.write(".devcontainer.json", cat('{', source, '}'));
    CHECK_THROWS_WITH(project.load(), says("${localEnv:TOKEN}") && !says("made-up"));
  }
}

TEST_CASE("a file of variables for the sandbox itself needs trust") {
  const ProjectOnDisk project("devcontainer: true");
  project.write(".devcontainer.json", R"({"dockerComposeFile": "compose.yaml", "service": "app"})");
  project.write("compose.yaml", "services: {app: {image: x, env_file: app.env}}");
  project.write("app.env", "A=b");
  const std::string digest = project.load().trust.digest();
  project.write("app.env", "# a comment\nA=b");
  CHECK(project.load().trust.digest() == digest);
  project.write("app.env", "BASH_ENV=evil");
  CHECK(project.load().trust.digest() != digest);
}

TEST_CASE("a later Compose file adds to an earlier one, or replaces what it says") {
  const ProjectOnDisk project("compose: [one.yaml, two.yaml]");
  project.write("one.yaml", "services: {a: {image: x, ports: [1], environment: [A=1], command: c, build: .}}");
  project.write("two.yaml", R"(services: {a: {ports: !override [2], environment: {B: 2}, command: !reset null,
                                    build: !reset null, depends_on: {absent: {required: false}}}})");
  CHECK(project.load().profile.services.at("a") ==
        Service{.image = "x", .variables = {{"A", "1"}, {"B", "2"}}, .ports = {{2, 2}}});
}

TEST_CASE("a no-break space in a command is warned of") {
  CHECK_THAT(join(ProjectOnDisk("setup: {run: [npm\u00a0ci]}").load().warnings, ""), says("U+00A0"));
  CHECK(ProjectOnDisk(R"(setup: {run: ["npm ci\n\tmake"]})").load().warnings.empty());
}

TEST_CASE("only a run that can change the project keeps its private changes") {
  const auto keeps = [](const char* profile) { return keeps_private_changes(ProjectOnDisk(profile).load().profile); };
  for (const char* profile : {"extends: workspace-write", "sandbox: workspace-write", "{extends: ci, caches: true}"})
    CHECK(keeps(profile));
  for (const char* profile : {"extends: ci", "{extends: workspace-write, caches: false}", "caches: true",
                              "{extends: workspace-write, stage: true}"})
    CHECK_FALSE(keeps(profile));
}

TEST_CASE("a copy of a tree follows no symlink") {
  const Scratch scratch;
  scratch.write("from/a/file", "text");
  scratch.write("from/left", "");
  REQUIRE(symlink("/etc", scratch.path("from/link").c_str()) == 0);
  copy_tree({AT_FDCWD, scratch.path("from")}, {AT_FDCWD, scratch.path("to")},
            [](const std::string& path, FileInfo& /*info*/) { return path != "/left"; });
  CHECK(list_folder(scratch.path("to")) == Strings{"a", "link"});
  CHECK(read_file(scratch.path("to/a/file")) == "text");
  CHECK(read_link(scratch.path("to/link")) == "/etc");
}
