#include "mirror/place.hpp"

#include <algorithm>
#include <cstdlib>

#include <ratchet/experiment.hpp>

#include "job/url.hpp"
#include "url/url.hpp"

namespace ratchet::mirror {

Address Address::parse(const std::string& text, std::string cloud) {
  const auto refuse = [&](const std::string& advice) {
    throw InputError("`" + job::without_passwords(text) + "` cannot be a mirror or a backup; " + advice);
  };
  const std::string forms = "write a path, ssh://HOST/PATH, s3://BUCKET/PATH or gs://BUCKET/PATH";
  const std::size_t mark = text.find("://");
  if (mark == std::string::npos || text.starts_with("file:///")) {
    const std::string path = mark == std::string::npos ? text : text.substr(mark + 3);
    // scp and rclone would take this for another machine, and a folder here would not outlast this one.
    if (path.empty() || path.find(':') < path.find('/')) refuse(forms);
    if (path.starts_with('~')) refuse("`~` is not expanded, so write the path out");
    return {Kind::path, job::normal(std::filesystem::absolute(path))};
  }
  const std::string scheme = text.substr(0, mark);
  const std::string rest = text.substr(mark + 3, text.find_last_not_of('/') - mark - 2);
  if (scheme != "ssh" && scheme != "s3" && scheme != "gs") refuse(forms);
  if (job::without_passwords(text) != text)
    refuse("give credentials through the environment, and not in the URL");
  if (rest.empty() || rest.starts_with('/') || rest.starts_with('-') ||
      rest.find("//") != std::string::npos ||
      (scheme == "ssh" &&
       (rest.find('/') == std::string::npos || !url::parse("ssh://" + rest.substr(0, rest.find('/'))))))
    refuse(forms);
  if (const char* given = std::getenv("RATCHET_CLOUD"); given != nullptr && cloud.empty()) cloud = given;
  return {scheme == "ssh" ? Kind::ssh : Kind::bucket, scheme + "://" + rest, std::move(cloud)};
}

std::unique_ptr<Place> place_at(const Address& address, const Place::Limits& limits) {
  return (address.kind == Address::Kind::path ? make_folder_place : make_rclone_place)(address, limits);
}

}  // namespace ratchet::mirror
