#include "profile/key_table.h"

#include "profile/commands.h"
#include "profile/keys.h"
#include "rules/protected_names.h"
#include "yaml/encoding.h"

namespace keepup::key_table {
namespace {

void add_hosts(std::vector<HostPattern>& hosts, const std::string& text) {
  std::ranges::move(parse_hosts(text), std::back_inserter(hosts));
}

void add_ports(std::vector<PortPair>& ports, Value& value) {
  value.text = ports.emplace_back(port_pair(value.text)).text();
}

void set_sandbox_mode(Value& value) {
  value.profile.sandbox_mode = parse_sandbox_mode(value.text);
  value.text = name_of(value.profile.sandbox_mode);
}

void set_network(Value& value) {
  value.profile.network = parse_name<NetworkMode>(value.text, "network mode");
  value.text = name_of(value.profile.network);
}

void set_image(Value& value) {
  value.profile.image = image_reference(value.text);
  value.profile.dockerfile.clear();
}

void add_private_directory(Value& value) {
  const std::string& workspace = value.caller.workspace;
  const std::string written = value.text;
  if (!is_beneath(value.path(), workspace) || written.find_first_of("*?") != std::string::npos)
    throw Error(cat("'", written, "' is not one folder in the workspace"), "write it like node_modules or web/.venv");
  if (!protected_part(relative_to(value.text, workspace)).empty())
    throw Error(cat("'", written, "' is a protected path"), "name a folder of dependencies or build results");
  value.profile.private_directories.push_back(value.text);
}

void set_devcontainer(Value& value) {
  if (!contains(std::array{"true", "false", "yes", "no", "on", "off"}, lower(value.text))) {
    value.profile.devcontainer = value.file();
    return;
  }
  value.text = parse_boolean(value.text) ? "true" : "false";
  value.profile.devcontainer = value.text == "true" ? "true" : "";
}

// The image carries the context into the sandbox, so a project could otherwise have any of the user's folders copied
// in.
void set_build_context(Value& value) {
  value.profile.build.context = value.path();
  const std::string& workspace = value.caller.workspace;
  if ((value.layer == Layer::project || is_within(value.text, workspace)) &&
      !is_within(real_path_so_far(value.text), workspace))
    throw Error(cat(value.text, " is outside the workspace"), "keep a project's build context in the project");
}

void inherit_variable(Value& value) {
  value.profile.inherited_variables.push_back(variable_pattern(value.text));
  value.profile.variables.erase(value.text);
}

void set_backend(Value& value) {
  value.profile.backend = parse_name<BackendKind>(value.text, "back end");
  value.text = name_of(value.profile.backend);
}

// The text goes into the sandbox, reviews and published records. If a project could name any file at all, it could leak
// the user's secrets that way.
void set_instructions(Value& value) {
  const std::string real = real_path(value.file()).value_or("");
  if (real.empty()) throw Error(cat(value.text, " does not exist"), "check the path");
  if (!lower(real).ends_with(".md") && !lower(real).ends_with(".txt"))
    throw Error(cat(real, " is not a .md or .txt file"), "keep instructions in one of those");
  if (value.layer == Layer::project && !is_within(real, value.caller.workspace))
    throw Error(cat(real, " is outside the workspace"), "keep a project's instructions in the project");
  value.profile.instructions_file = real;
  value.profile.instructions = yaml::normalize_text(read_file(real).value_or(""), real);
}

void set_instructions_text(Value& value) {
  value.profile.instructions_file.clear();
  value.profile.instructions = value.text;
}

void use_credential(Value& value) {
  if (!parse_boolean(value.text)) throw Error("a credential cannot be turned off", "remove it, or use another profile");
  value.credential();
}

void add_credential_hosts(Value& value) {
  for (const HostPattern& host : parse_hosts(value.text)) {
    if (host.is_wildcard() && std::ranges::count(host.name(), '.') < 2)
      throw Error(cat("'", value.text, "' would send the secret to anyone's server"), "name the hosts that it is for");
    add_unique(value.credential().hosts, host);
  }
}

// Not from the workspace, whose files a sandbox writes.
void set_secret_file(Value& value) {
  value.credential().from.file = value.text =
      expand_path(not_blank(value.text), value.file_folder, value.caller.folders.home);
}

template <Effect effect>
void add_tool(Value& value) {
  value.profile.tools[effect].push_back(tool_pattern(value.text));
}

constexpr Shape list = Shape::list;

std::vector<Key> sandbox_keys() {
  return {{"description", [](Value& v) { v.profile.description = v.text; }},
          {"sandbox", set_sandbox_mode},
          {"approval", [](Value& v) { v.profile.approval = ApprovalDial::parse(v.text); }},
          {"network.mode", set_network},
          {"network.allowed_domains", [](Value& v) { add_hosts(v.profile.allowed_hosts, v.text); }, list},
          {"network.denied_domains", [](Value& v) { add_hosts(v.profile.denied_hosts, v.text); }, list},
          {"network.hosts.*", [](Value& v) { v.profile.host_addresses[normalize_host(v.name)] = ip_address(v.text); }},
          {"network.host_ports", [](Value& v) { add_ports(v.profile.host_ports, v); }, list},
          {"network.publish", [](Value& v) { add_ports(v.profile.published_ports, v); }, list},
          {"additional_directories", [](Value& v) { v.profile.writable.push_back(v.path()); }, list},
          {"readable_directories", [](Value& v) { v.profile.readable.push_back(v.path()); }, list},
          {"hide", [](Value& v) { v.profile.hidden.push_back(v.path()); }, list},
          {"show", [](Value& v) { v.profile.shown.push_back(v.path()); }, list},
          {"env.files", [](Value& v) { v.profile.variable_files.push_back(v.path()); }, list},
          {"env.inherit", inherit_variable, list},
          {"env.set.*", [](Value& v) { v.profile.variables[variable_name(v.name)] = v.text; }},
          {"cwd", [](Value& v) { v.profile.cwd = v.path(); }},
          {"image", set_image},
          {"dockerfile", [](Value& v) { v.profile.dockerfile = v.file(); }},
          {"build.context", set_build_context},
          {"build.args.*", [](Value& v) { v.profile.build.arguments[variable_name(v.name)] = v.text; }},
          {"build.target", [](Value& v) { v.profile.build.target = stage_name(v.text); }},
          {"setup.run", [](Value& v) { v.profile.setup.steps.push_back(parse_step(v.text)); }, list},
          {"setup.inputs", [](Value& v) { v.profile.setup.inputs.push_back(v.path()); }, list},
          {"setup.allowed_domains", [](Value& v) { add_hosts(v.profile.setup.allowed_hosts, v.text); }, list},
          {"private_directories", add_private_directory, list},
          {"services.*.image", [](Value& v) { v.service().image = image_reference(v.text); }},
          {"services.*.command", [](Value& v) { v.service().command = checked_command(v.text); }},
          {"services.*.entrypoint", [](Value& v) { v.service().entrypoint = checked_command(v.text); }},
          {"services.*.ready", [](Value& v) { v.service().ready = checked_command(v.text); }},
          {"services.*.user", [](Value& v) { v.service().user = container_user(v.text); }},
          {"services.*.env.*", [](Value& v) { v.service().variables[service_variable(v.inner_name)] = v.text; }},
          {"services.*.ports", [](Value& v) { add_ports(v.service().ports, v); }, list},
          {"services.*.timeout", [](Value& v) { v.service().timeout = time_limit(v.text); }},
          {"services.*.depends_on", [](Value& v) { add_unique(v.service().depends_on, service_name(v.text)); }, list},
          {"compose", [](Value& v) { v.profile.compose_files.push_back(v.file()); }, list},
          {"devcontainer", set_devcontainer},
          {"command", [](Value& v) { v.profile.command.push_back(v.text); }, list},
          {"limits.timeout", [](Value& v) { v.profile.limits.timeout = time_limit(v.text); }},
          {"limits.idle", [](Value& v) { v.profile.limits.idle = time_limit(v.text); }},
          {"limits.memory", [](Value& v) { v.profile.limits.memory = size_limit(v.text, smallest_memory); }},
          {"limits.cpus", [](Value& v) { v.profile.limits.cpus = cpu_limit(v.text); }},
          {"limits.pids", [](Value& v) { v.profile.limits.pids = count_limit(v.text, fewest_pids); }},
          {"limits.shm", [](Value& v) { v.profile.limits.shm = size_limit(v.text); }},
          {"limits.output", [](Value& v) { v.profile.limits.output = size_limit(v.text); }},
          {"limits.egress", [](Value& v) { v.profile.limits.egress = size_limit(v.text); }},
          {"limits.cache", [](Value& v) { v.profile.limits.cache = size_limit(v.text); }},
          {"policy", [](Value& v) { v.profile.policy_files.push_back(v.file()); }, list},
          {"wait", [](Value& v) { v.profile.wait = parse_duration(v.text); }},
          {"backend", set_backend},
          {"runtime", [](Value& v) { v.profile.runtime = runtime_name(v.text); }},
          {"kubernetes.context", [](Value& v) { v.profile.kubernetes.context = not_blank(v.text); }},
          {"kubernetes.namespace", [](Value& v) { v.profile.kubernetes.in_namespace = object_name(v.text); }},
          {"kubernetes.runtime_class", [](Value& v) { v.profile.kubernetes.runtime_class = object_name(v.text); }},
          {"kubernetes.node_selector.*",
           [](Value& v) { v.profile.kubernetes.node_selector[label_text(v.name)] = label_text(v.text); }},
          {"kubernetes.helper_image", [](Value& v) { v.profile.kubernetes.helper_image = image_reference(v.text); }},
          {"kubernetes.cache_claim", [](Value& v) { v.profile.kubernetes.cache_claim = object_name(v.text); }},
          {"kubernetes.deadline", [](Value& v) { v.profile.kubernetes.deadline = pod_lifetime(v.text); }},
          {"kubernetes.schedule_timeout", [](Value& v) { v.profile.kubernetes.schedule_timeout = time_limit(v.text); }},
          {"model", [](Value& v) { v.profile.model = v.text; }},
          {"instructions", set_instructions},
          {"instructions.text", set_instructions_text},
          {"tools.allow", add_tool<Effect::allow>, list},
          {"tools.ask", add_tool<Effect::ask>, list},
          {"tools.deny", add_tool<Effect::deny>, list},
          {"budget.max_requests", [](Value& v) { v.profile.budget.max_requests = count_limit(v.text); }},
          {"budget.max_tokens", [](Value& v) { v.profile.budget.max_tokens = count_limit(v.text); }},
          {"budget.max_budget_usd", [](Value& v) { v.profile.budget.max_budget_usd = positive_number(v.text); }},
          {"provenance.*", [](Value& v) { variable_name(v.name); }},
          {"watch_writes", [](Value& v) { v.profile.watch_writes = parse_boolean(v.text); }},
          {"caches", [](Value& v) { v.profile.caches = parse_boolean(v.text); }},
          {"history", [](Value& v) { v.profile.history = parse_boolean(v.text); }},
          {"stage", [](Value& v) { v.profile.stage = parse_boolean(v.text); }}};
}

std::vector<Key> login_keys() {
  return {
      {"ssh_agent", [](Value& v) { v.profile.ssh_agent = parse_boolean(v.text); }},
      {"credentials.*.use", use_credential},
      {"credentials.*.hosts", add_credential_hosts, list},
      {"credentials.*.from.env", [](Value& v) { v.credential().from.variables.push_back(variable_name(v.text)); },
       list},
      {"credentials.*.from.file", set_secret_file},
      {"credentials.*.from.command", [](Value& v) { v.credential().from.command = command_words(v.text); }},
      {"credentials.*.from.git", [](Value& v) { v.credential().from.asks_git = parse_boolean(v.text); }},
      {"credentials.*.env", [](Value& v) { add_unique(v.credential().variables, variable_name(v.text)); }, list},
      {"credentials.*.username", [](Value& v) { v.credential().username = login_name(v.text); }},
      {"credentials.*.header", [](Value& v) { v.credential().headers.push_back(lower(header_name(v.text))); }, list},
      {"credentials.*.netrc", [](Value& v) { v.credential().in_netrc = parse_boolean(v.text); }},
      {"credentials.*.refresh", [](Value& v) { v.credential().refresh = parse_duration(v.text); }},
      {"credentials.*.reads", [](Value& v) { v.credential().read_paths.push_back(url_path(v.text)); }, list},
      {"credentials.*.graphql", [](Value& v) { v.credential().graphql_paths.push_back(url_path(v.text)); }, list},
      {"routes.*.upstream", [](Value& v) { v.route().upstream = base_url(v.text); }},
      {"routes.*.header", [](Value& v) { v.route().header = header_name(v.text); }},
      {"routes.*.secret", [](Value& v) { v.route().secret = variable_name(v.text); }},
      {"routes.*.base_url_env", [](Value& v) { v.route().base_url_env = variable_name(v.text); }},
      {"routes.*.key_env", [](Value& v) { v.route().key_env = variable_name(v.text); }},
      {"routes.*.max_requests", [](Value& v) { v.route().budget.max_requests = count_limit(v.text); }},
      {"routes.*.max_tokens", [](Value& v) { v.route().budget.max_tokens = count_limit(v.text); }},
      {"routes.*.max_budget_usd", [](Value& v) { v.route().budget.max_budget_usd = positive_number(v.text); }},
      {"routes.*.prices.input", [](Value& v) { v.route().input_price = parse_number(v.text); }},
      {"routes.*.prices.cached_input", [](Value& v) { v.route().cached_input_price = parse_number(v.text); }},
      {"routes.*.prices.output", [](Value& v) { v.route().output_price = parse_number(v.text); }}};
}

}  // namespace

const std::vector<Key>& keys() {
  static const std::vector<Key> table = [] {
    std::vector<Key> all = sandbox_keys();
    append_all(all, login_keys());
    return all;
  }();
  return table;
}

const Key* find_key(std::string_view name) {
  const auto found = std::ranges::find(keys(), name, &Key::name);
  return found == keys().end() ? nullptr : &*found;
}

}  // namespace keepup::key_table
