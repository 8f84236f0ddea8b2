// Reads the system, user and project layers and the caller's flags into one configuration.
#pragma once

#include "profile/configuration.h"
#include "profile/published.h"
#include "wire/client_messages.h"

namespace keepup {

// What a policy rule's failing `match` or `not_match` example does.
enum class Examples { must_pass, reported };

// Reads files and creates nothing. Most code calls `load_configuration` in plan/prepare.h instead.
Configuration load_layers(const wire::Invocation& invocation, const PublishedProfiles& published,
                          Examples examples = Examples::must_pass);

}  // namespace keepup
