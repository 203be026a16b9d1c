#pragma once

#include <string>
#include <string_view>
#include <vector>

// These tell credentials from ordinary variables. In doubt a value is a credential: hiding an ordinary one
// costs less than showing a password.
namespace ratchet::job {

/// Whether the variable is a credential, by its name or by the form of its value, or has one inside it.
bool holds_credential(std::string_view name, std::string_view value);

/// The credentials that are part of a value: the password of a URL, or what follows `password=` and its like.
std::vector<std::string> credentials_inside(std::string_view value);

}  // namespace ratchet::job
