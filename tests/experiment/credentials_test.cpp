#include <map>
#include <string>
#include <utility>
#include <vector>

#include "job/redactor.hpp"
#include "job/secrets.hpp"
#include "support/catch.hpp"

namespace ratchet::job {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// Also checks that a stream gives the same, wherever it is cut.
std::string blanked(const std::map<std::string, std::string>& environment, const std::string& text) {
  Redactor redactor(environment, {});
  std::string whole = redactor.clean(text);
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    std::string seen = redactor.pass(text.substr(0, cut));
    seen += redactor.pass(text.substr(cut));
    CHECK(seen + redactor.rest() == whole);
  }
  return whole;
}

}  // namespace

TEST_CASE("a credential is known by its name") {
  for (const char* name : {"PGPASSWORD", "MYSQL_PWD", "SMTP_PASS", "SSHPASS", "CHAT_TOKEN", "TOKEN",
                           "chat_token_2", "NPM_TOKEN_PROD", "KAGGLE_KEY", "OPENAI_APIKEY", "API_KEY_OF_TEAM",
                           "AWS_ACCESS_KEY_ID", "SECRET_KEY_BASE", "GITHUB_PAT", "REDISCLI_AUTH",
                           "GPG_PASSPHRASE", "clientSecret", "RCLONE_GCS_SERVICE_ACCOUNT_CREDENTIALS"}) {
    CAPTURE(name);
    CHECK(holds_credential(name, "some-value"));
  }
}

TEST_CASE("a credential is known by its value") {
  for (const char* value :
       {"postgres://me:pw@db/x", "redis://:pw@cache:6379", "https://a-token@example.com/team",
        "me:pw@proxy:3128", "amqp://me:p/w@broker", "https://example.com/a?b=1&access_token=abc",
        "https://example.com/a?sv=1&sig=abc", "host=db user=me password=pw", "Server=db;AccountKey=abc==;",
        "--epochs 3 --api-key abc", R"({"user": "me", "password":"pw"})", "Authorization: Bearer abc",
        "-----BEGIN RSA PRIVATE KEY-----\nabc", "hf_0123456789abcdefFAKE"}) {
    CAPTURE(value);
    CHECK(holds_credential("SETTING", value));
  }
  CHECK(holds_credential("SLACK_WEBHOOK_URL", "https://example.com/services/abc"));
  CHECK(holds_credential("TOKEN_OF_TEAM", "0123456789abcdef0123"));
  CHECK(holds_credential("AWS_SECRET_ACCESS_KEY", "/bcd/efgh"));
}

TEST_CASE("ordinary variables are no credentials") {
  for (const auto& [name, value] : Pairs{{"TOKENIZERS_PARALLELISM", "false"},
                                         {"MAX_TOKENS", "1000000"},
                                         {"TOKEN_BUDGET", "1000000"},
                                         {"TOKENIZER", "bert-base"},
                                         {"EOS_TOKEN", "endoftext"},
                                         {"IM_TOKEN", "<|im_start|>"},
                                         {"PAD_TOKEN_ID", "50256"},
                                         {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"},
                                         {"USE_AUTH", "True"},
                                         {"SORT_KEY", "accuracy"},
                                         {"KEY_DIM", "64"},
                                         {"PASSWORD_FILE", "password.txt"},
                                         {"GOOGLE_APPLICATION_CREDENTIALS", "/Users/me/key.json"},
                                         {"SSH_AUTH_SOCK", "/tmp/ssh-Ab/agent"},
                                         {"PWD", "/Users/Me"},
                                         {"PATH", "/opt/secret:/usr/bin"},
                                         {"BYPASS", "cache"},
                                         {"DATABASE_URL", "postgres://me@db:5432/x"},
                                         {"REPOSITORY", "ssh://git@example.com/a"},
                                         {"REPOSITORY", "git@example.com:team/a"},
                                         {"PAGE", "https://example.com:8080/@me?max_tokens=5000"},
                                         {"IMAGE", "debian:12@sha256:0123"},
                                         {"FLAGS", "--max-tokens 4096 --sort_key=loss"},
                                         {"COMMIT", "0123456789abcdef0123456789abcdef01234567"}}) {
    CAPTURE(name, value);
    CHECK_FALSE(holds_credential(name, value));
  }
}

TEST_CASE("a credential is blanked if it is whole, or cut off by the end of the text") {
  CHECK(blanked({{"MY_API_KEY", "token-1234"}, {"OTHER", "b token"}}, "a token-1234 b token-12 c token-12") ==
        "a *** b token-12 c ***");
  CHECK(blanked({{"A_TOKEN", "abcdef"}, {"B_TOKEN", "abcdefgh"}}, "abcdefgh abcdef") == "*** ***");
}

TEST_CASE("a credential is blanked however it was escaped") {
  for (const char* text :
       {"a\\b 'c\"/é\n", R"(a\\b \'c"/é\n)", R"(a\\b 'c\"\/\u00e9\n)", R"(a\\b \'c"/\xc3\xa9\n)",
        "a%5Cb%20%27c%22/%C3%A9%0A", "a%5cb+%27c%22%2f%c3%a9%0a", "a%255Cb%2B%2527c%2522%252F%25C3%25A9%250A",
        "a\\b '\"'\"'c\"/é\n", R"(a\\b\ \'c\"/\303\251\n)", "a\\b '\\''c\"/é\r\n",
        R"(a\\\\b \\'c\"/\u00e9\\n)", "a\\b &#x27;c&quot;/é\n"}) {
    CAPTURE(text);
    CHECK(blanked({{"A_SECRET", "a\\b 'c\"/é\nz"}}, std::string("<").append(text).append("z>")) == "<***>");
  }
  CHECK(blanked({{"A_SECRET", "\U0001F511 open"}}, R"("\ud83d\udd11 open")") == R"("***")");
}

TEST_CASE("the parts of a value and short values are blanked") {
  CHECK(blanked({{"DB", "postgres://me:p%40ssword@db/x"}}, "me p@ssword p%40ssword db") == "me *** *** db");
  CHECK(blanked({{"DB", "postgres://me:pw@db/x"}}, "pw postgresql://me:pw@db") ==
        "pw postgresql://me:***@db");
  CHECK(blanked({{"PGPASSWORD", "abc"}}, "abc PGPASSWORD=abc {'PGPASSWORD': 'abc'}") ==
        "abc PGPASSWORD=*** {'PGPASSWORD': '***'}");
  CHECK(blanked({{"A_TOKEN", "abcdef\n"}}, "abcdef.") == "***.");
}

}  // namespace ratchet::job
