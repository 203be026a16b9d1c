#include "job/rclone.hpp"

#include <utility>

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;

class Variables {
 public:
  explicit Variables(os::Environment& all) : all_(all) {}

  /// The first of these that is set, and not empty.
  std::string first(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (const auto found = all_.find(name); found != all_.end() && !found->second.empty())
        return found->second;
    }
    return {};
  }

  /// Empty if there is no such file.
  std::string in_home(const char* file) const {
    const fs::path path = fs::path(first({"HOME"})) / file;
    std::error_code ignored;
    return fs::exists(path, ignored) ? path.string() : "";
  }

  void suggest(const char* name, const std::string& value) {
    if (!value.empty() && first({name}).empty()) all_[name] = value;
  }

 private:
  os::Environment& all_;
};

void set_up_s3(Variables& variables, bool on_aws) {
  variables.suggest("RCLONE_S3_ENDPOINT", variables.first({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}));
  variables.suggest("RCLONE_S3_PROVIDER", variables.first({"RCLONE_S3_ENDPOINT"}).empty() ? "AWS" : "Other");
  variables.suggest("RCLONE_S3_REGION", variables.first({"AWS_REGION", "AWS_DEFAULT_REGION"}));
  variables.suggest("RCLONE_S3_NO_CHECK_BUCKET", "true");  // or a misspelt bucket would be made
  if (variables.first({"RCLONE_S3_ACCESS_KEY_ID"}).empty()) {
    variables.suggest("RCLONE_S3_ACCESS_KEY_ID", variables.first({"AWS_ACCESS_KEY_ID"}));
    variables.suggest("RCLONE_S3_SECRET_ACCESS_KEY", variables.first({"AWS_SECRET_ACCESS_KEY"}));
    variables.suggest("RCLONE_S3_SESSION_TOKEN", variables.first({"AWS_SESSION_TOKEN"}));
  }
  const bool has_profile =
      !variables.first({"AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"})
           .empty() ||
      !variables.in_home(".aws/credentials").empty();
  // With neither keys nor this, it asks as nobody, which will do for a public bucket.
  if (variables.first({"RCLONE_S3_ACCESS_KEY_ID"}).empty() && (on_aws || has_profile))
    variables.suggest("RCLONE_S3_ENV_AUTH", "true");
}

void set_up_gs(Variables& variables, bool on_gcp) {
  constexpr const char* kFile = "GOOGLE_APPLICATION_CREDENTIALS";
  variables.suggest("RCLONE_GCS_NO_CHECK_BUCKET", "true");
  variables.suggest("RCLONE_GCS_BUCKET_POLICY_ONLY", "true");  // a bucket with uniform access refuses ACLs
  variables.suggest(kFile, variables.in_home(".config/gcloud/application_default_credentials.json"));
  if (variables
          .first({"RCLONE_GCS_SERVICE_ACCOUNT_FILE", "RCLONE_GCS_SERVICE_ACCOUNT_CREDENTIALS",
                  "RCLONE_GCS_TOKEN", "RCLONE_GCS_ACCESS_TOKEN", "RCLONE_GCS_ANONYMOUS"})
          .empty()) {
    const bool known = on_gcp || !variables.first({kFile}).empty();
    variables.suggest(known ? "RCLONE_GCS_ENV_AUTH" : "RCLONE_GCS_ANONYMOUS", "true");
  }
  // Google's library looks no further than this file, even if it is of no use.
  if (!on_gcp) variables.suggest(kFile, "/dev/null");
}

}  // namespace

std::string rclone_path(const Url& url) {
  return (url.kind == Url::Kind::s3 ? ":s3:" : ":gcs:") + url.target;
}

os::Environment rclone_environment(const Url& url, os::Environment environment, const std::string& cloud) {
  Variables variables(environment);
  variables.suggest("RCLONE_RETRIES", "2");
  variables.suggest("RCLONE_LOW_LEVEL_RETRIES", "3");
  variables.suggest("RCLONE_ASK_PASSWORD", "false");
  variables.suggest("RCLONE_CONFIG", "/dev/null");
  url.kind == Url::Kind::s3 ? set_up_s3(variables, cloud == "aws") : set_up_gs(variables, cloud == "gcp");
  // Some releases of rclone refuse to start under the AWS tools' own name for it.
  variables.suggest("RCLONE_CA_CERT", url.kind == Url::Kind::s3 ? variables.first({"AWS_CA_BUNDLE"}) : "");
  environment["AWS_CA_BUNDLE"].clear();
  if (cloud != "aws") environment["AWS_EC2_METADATA_DISABLED"] = "true";
  return environment;
}

// It repeats the cause for each try, and then sums up.
std::string rclone_complaint(os::CommandResult outcome) {
  if (const std::size_t summary = outcome.err.rfind("Failed to "); summary != std::string::npos)
    outcome.err.erase(0, summary);
  return "rclone: " + outcome.complaint();
}

}  // namespace ratchet::job
