#include "agents/agent_settings.h"

#include "agents/hook_entries.h"
#include "yaml/encoding.h"
#include "yaml/toml.h"

namespace keepup::agents {
namespace {

void drop_setting(Json& settings, std::string_view path) {
  const std::size_t dot = path.find('.');
  const std::string name(path.substr(0, dot));
  if (dot == std::string_view::npos) {
    settings.erase(name);
  } else if (Json inner = settings[name]; inner.is_object()) {
    drop_setting(inner, path.substr(dot + 1));
    settings.set(name, std::move(inner));
  }
}

// A setting may only say which variable holds the secret.
bool holds_secret(const std::string& name, const std::string& text, const Redactor& redact) {
  if (redact(text) != text) return true;
  const bool refers =
      has_text(text, "${") || has_text(text, "{env:") || has_text(text, "{file:") ||
      ((text.starts_with('$') || has_text(lower(name), "env")) && is_variable_name(replace_all(text, "$", "")));
  return !text.empty() && !refers &&
         (is_named_like_secret(name) || lower(name) == "authorization" || lower(name).ends_with("_pat"));
}

// Takes out a token that is part of a header or of a URL's query.
std::string without_tokens(std::string text) {
  const auto erase_token = [&](std::size_t start) {
    text.erase(start, std::min(text.find_first_of(" \"'&$){", start), text.size()) - start);
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (lower(text.substr(at, 7)) == "bearer ") erase_token(at + 7);
    const std::size_t end = text[at] == '?' || text[at] == '&' ? text.find_first_of("=?& ", at + 1) : std::string::npos;
    if (end != std::string::npos && text[end] == '=' && is_named_like_secret(text.substr(at + 1, end - at - 1)))
      erase_token(end + 1);
  }
  return text;
}

Json without_secrets(const Json& value, const std::string& path, const Redactor& redact, Strings& left_out) {
  if (value.is_list()) {
    Json::List items;
    std::string before;
    for (const Json& item : value.list()) {
      // As in ["--api-key", "..."] and ["--token=..."].
      const std::string& word = item.text();
      const std::string flag = contains(word, '=')       ? word.substr(0, word.find('='))
                               : before.starts_with('-') ? before
                                                         : "";
      const bool is_secret = holds_secret(flag.find_first_of("( ?") == std::string::npos ? flag : "",
                                          word.substr(word.find('=') + 1), redact) ||
                             redact(word) != word;
      if (is_secret) add_unique(left_out, path);
      items.push_back(is_secret ? Json("") : without_secrets(item, path, redact, left_out));
      before = contains(word, '=') ? "" : word;
    }
    return items;
  }
  if (const std::string text = without_tokens(value.text()); text != value.text()) {
    add_unique(left_out, path);
    return text;
  }
  if (!value.is_object()) return value;
  Json::Members members;
  for (const auto& [name, member] : value.members()) {
    const std::string inner = path.empty() ? name : cat(path, '.', name);
    if (holds_secret(name, member.text(), redact)) {
      left_out.push_back(inner);
    } else {
      members.emplace_back(name, without_secrets(member, inner, redact, left_out));
    }
  }
  return Json::object(std::move(members));
}

Json with_variables(const Json& value, const Environment& variables) {
  if (value.is_text()) return expand_variables(value.text(), variables).value_or("");
  if (!value.is_object()) return value;
  Json expanded = Json::object();
  for (const auto& [name, member] : value.members())
    expanded.set(expand_variables(name, variables).value_or(""), with_variables(member, variables));
  return expanded;
}

}  // namespace

Json parse_settings(std::string_view bytes, const std::string& path, Json::Comments comments) {
  const std::string text = yaml::normalize_text(bytes, path);
  if (path.ends_with(".toml")) return parse_toml(text, path);
  try {
    Json settings = trim(text).empty() ? Json::object() : Json::parse(text, comments);
    if (!settings.is_object()) throw Error("it is not a JSON object");
    return settings;
  } catch (const Error& error) {
    throw Error(cat(path, ": ", error.what()), cat("repair the file; JSON has no trailing commas",
                                                   comments == Json::Comments::refused ? " or comments" : ""));
  }
}

std::string emit_settings(const Json& settings, const std::string& name) {
  return name.ends_with(".toml") ? emit_toml(settings) : cat(settings.dump(2), '\n');
}

Json laid_over(Json base, const Json& over) {
  for (const auto& [name, member] : over.members())
    base.set(name, member.is_object() && base[name].is_object() ? laid_over(base[name], member) : member);
  return base;
}

Json settings_for_inside(const Json& users, const RecipeSettings& edits, const SettingsContext& context,
                         Strings& left_out) {
  Json settings = Json::object();
  for (const auto& [name, member] : users.members()) {
    if (edits.take.empty() || contains(edits.take, name)) settings.set(name, member);
  }
  for (const std::string& path : edits.drop) drop_setting(settings, path);
  for (const auto& [path, name] : edits.base_urls) {
    Json url = settings;
    for (const std::string& part : split(path, '.')) url = Json(url[part]);
    // A gateway's key must not go to the vendor. The file could be one that a sandbox has edited, so it is not obeyed.
    if (!url.text().empty() && url.text() != variable(context.callers_variables, name))
      throw Error(cat(path, " is set, and keepup takes the model's address from the environment alone"),
                  cat("export ", name, '=', shell_quote(context.redact(url.text()))));
    drop_setting(settings, path);
  }
  settings = without_secrets(without_own_hooks(settings), "", context.redact, left_out);
  if (context.has_key && edits.with_key.is_object())
    settings = laid_over(with_variables(edits.with_key, context.variables), settings);
  return laid_over(std::move(settings), with_variables(edits.set, context.variables));
}

}  // namespace keepup::agents
