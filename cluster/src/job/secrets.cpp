#include "job/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace ratchet::job {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Each list has a space between its words, and at both ends.

/// These mean a credential wherever they stand in a name, also as the end of a word such as PGPASSWORD.
constexpr std::string_view kCertain =
    " PASSWORD PASSWD PASSPHRASE SECRET APIKEY ACCESSKEY SECRETKEY PRIVATEKEY AUTHKEY APITOKEN AUTHTOKEN "
    "ACCESSTOKEN SSHPASS DBPASS PGPASS ";
/// These have ordinary meanings too, so their neighbours and the value decide.
constexpr std::string_view kAmbiguous =
    " TOKEN KEY PASS PWD PW PAT AUTH AUTHORIZATION BEARER JWT SAS COOKIE CREDENTIAL CREDENTIALS CREDS "
    "SECRETS ";
/// Before an ambiguous word, these make it a credential whatever follows: API_KEY_OF_TEAM.
constexpr std::string_view kCredentialKinds =
    " API ACCESS AUTH PRIVATE SESSION REFRESH BOT HF HUB GH GITHUB GITLAB ";
/// Before an ambiguous word, these make it ordinary: PAD_TOKEN, SORT_KEY.
constexpr std::string_view kOrdinaryKinds =
    " PAD EOS BOS UNK SEP CLS MASK START STOP END SPECIAL PLACEHOLDER MAX MIN NUM N PER FIRST SECOND LAST "
    "NEXT "
    "FORWARD BACKWARD SINGLE MULTI SORT CACHE GROUP INDEX PRIMARY FOREIGN PARTITION JOIN LABEL TARGET TEXT "
    "IMAGE "
    "INPUT OUTPUT FEATURE METRIC LOSS SCORE REWARD PROMPT ANSWER DATA DATASET SPLIT MODEL CONFIG TASK RUN "
    "STATE "
    "OBS OBJECT S3 PRNG RNG PUBLIC MONITOR EVAL VAL TRAIN OBJECTIVE COLUMN ";
/// After an ambiguous word, these say only which copy it is: CHAT_TOKEN_PROD.
constexpr std::string_view kCopies =
    " PROD PRODUCTION STAGING DEV TEST OLD NEW RO RW READ WRITE VALUE JSON B64 BASE64 HEADER ";
/// A name that ends in one of these is about a credential, and is not one: PASSWORD_FILE.
constexpr std::string_view kProperties =
    " FILE PATH DIR NAME URL URI ENDPOINT HOST PORT REGION TYPE METHOD LENGTH TTL TIMEOUT EXPIRATION ";
constexpr std::string_view kSwitches = " 0 1 TRUE FALSE YES NO ON OFF NONE ";
/// The tokens of well-known services begin with these.
constexpr std::string_view kTokenPrefixes =
    " hf_ ghp_ gho_ ghs_ github_pat_ glpat- sk- xoxb- xoxp- AKIA AIza ";

constexpr std::size_t kLongToken = 32;
/// Whoever knows such an address can post to it.
constexpr std::string_view kSecretAddresses =
    " //hooks.slack.com/ //api.telegram.org/bot /api/webhooks/ .webhook.office.com/ ";

bool is_among(std::string_view list, std::string_view word) {
  return list.find(std::string(1, ' ').append(word).append(1, ' ')) != kNone;
}

bool any_word_of(std::string_view list, const auto& fits) {
  for (std::size_t at = 1; at < list.size(); at = list.find(' ', at) + 1) {
    if (fits(list.substr(at, list.find(' ', at) - at))) return true;
  }
  return false;
}

bool is_digit(unsigned char c) { return std::isdigit(c) != 0; }
bool is_upper(unsigned char c) { return std::isupper(c) != 0; }
bool is_lower(unsigned char c) { return std::islower(c) != 0; }
bool is_alphanumeric(unsigned char c) { return std::isalnum(c) != 0; }

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return capitals;
}

/// `db.accountKey_2` gives DB, ACCOUNT and KEY.
std::vector<std::string> words_of(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789_") + 1);
  std::vector<std::string> words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!is_alphanumeric(name[at])) continue;
    if (at == 0 || !is_alphanumeric(name[at - 1]) || (is_lower(name[at - 1]) && is_upper(name[at])))
      words.emplace_back();
    words.back() += in_capitals(name.substr(at, 1));
  }
  return words;
}

/// Whether it has a longer run of letters and digits than people make up.
bool looks_generated(std::string_view value) {
  constexpr std::ptrdiff_t kShortestRun = 16;
  for (const auto* at = value.begin(); at != value.end();) {
    const auto* end = std::find_if_not(at, value.end(), is_alphanumeric);
    const auto has = [&](auto kind) { return std::any_of(at, end, kind); };
    if (end - at >= kShortestRun && has(is_digit) + has(is_upper) + has(is_lower) > 1) return true;
    at = std::find_if(end, value.end(), is_alphanumeric);
  }
  return false;
}

/// A path, a small number, or a tokenizer's mark such as <pad>. A key in Base64 may begin with a slash too,
/// but has capitals and no dot.
bool looks_ordinary(std::string_view value) {
  if (value.starts_with('/')) return value.find('.') != kNone || std::ranges::none_of(value, is_upper);
  return value.starts_with("./") || value.starts_with("../") || value.starts_with("~/") ||
         (value.starts_with('<') && value.ends_with('>')) ||
         (!value.empty() && value.size() < 4 && std::ranges::all_of(value, is_digit));
}

/// Such as `val_loss`.
bool looks_like_name(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return is_lower(c) || c == '_'; });
}

bool is_credential(std::string_view name, std::string_view value) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty() || (value.find(' ') == kNone && is_among(kSwitches, in_capitals(value)))) return false;
  // Whoever knows a webhook's address can post to it.
  if (std::ranges::count(words, "WEBHOOK") > 0 && value.find("://") != kNone) return true;
  if (is_among(kProperties, words.back())) return false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (any_word_of(kCertain, [&](std::string_view end) { return word->ends_with(end); })) return true;
    const bool is_run_together =
        (word->ends_with("TOKEN") || word->ends_with("KEY")) && !is_among(kAmbiguous, *word);
    if (is_run_together && (word->ends_with("TOKEN") ? !looks_ordinary(value) && !looks_like_name(value)
                                                     : looks_generated(value)))
      return true;
    if (!is_among(kAmbiguous, *word) || looks_ordinary(value)) continue;
    const std::string before = word == words.begin() ? "" : *std::prev(word);
    const bool is_last = std::all_of(std::next(word), words.end(),
                                     [](const std::string& after) { return is_among(kCopies, after); });
    if (is_among(kCredentialKinds, before) || looks_generated(value) ||
        (is_last && !is_among(kOrdinaryKinds, before)))
      return true;
  }
  return false;
}

bool has_known_form(std::string_view value) {
  return value.find("PRIVATE KEY-----") != kNone ||
         any_word_of(kSecretAddresses, [&](std::string_view part) { return value.find(part) != kNone; }) ||
         (any_word_of(kTokenPrefixes, [&](std::string_view prefix) { return value.starts_with(prefix); }) &&
          (looks_generated(value) || value.size() >= kLongToken));
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

// People write passwords into URLs without encoding them, so a parser of URLs would refuse many of these.
void add_passwords_of_urls(std::string_view value, std::vector<std::string>& found) {
  for (std::size_t mark = value.find("://"); mark != kNone; mark = value.find("://", mark + 1)) {
    std::string_view rest = value.substr(mark + 3);
    rest = rest.substr(0, std::min(rest.find_first_of(" \t\n"), rest.find("://")));
    const std::string_view host = rest.substr(0, rest.find('/'));
    const std::size_t colon = host.find(':');
    // A password may hold a slash, but then what follows the colon is no port.
    const bool runs_on = colon != kNone && host.find_first_of("@[") == kNone &&
                         host.find_first_not_of("0123456789", colon + 1) != kNone;
    const std::size_t at = runs_on ? rest.find('@') : host.rfind('@');
    if (at == kNone) continue;
    const std::string_view user = rest.substr(0, std::min(colon, at));
    const std::string_view password = colon < at ? rest.substr(colon + 1, at - colon - 1) : "";
    const std::string_view scheme = value.substr(0, mark);
    if (!password.empty()) found.emplace_back(password);
    // Web services take a token in place of the user.
    if ((scheme.ends_with("http") || scheme.ends_with("https")) &&
        (password.empty() || looks_generated(user)))
      found.emplace_back(user);
  }
}

/// What a setting has after its name: the text in quotes, or else up to the next separator.
std::string_view setting_value(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  if (is_quoted) text = text.substr(1, text.find(text.front(), 1) - 1);
  for (const std::string_view scheme : {"Bearer ", "Basic ", "Bearer%20", "Basic%20"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  return is_quoted ? text : text.substr(0, text.find_first_of("&; \t\n\"'"));
}

// A query, a connection string, flags or JSON: `name=x`, `name: x`, `"name":x` or `--name x`.
void add_named_settings(std::string_view value, std::vector<std::string>& found) {
  const auto is_in_name = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; };
  for (const auto* at = value.begin(); at != value.end();) {
    const auto* end = std::find_if_not(at, value.end(), is_in_name);
    const std::string_view name(at, end);
    const std::string_view rest(end, value.end());
    at = std::find_if(end, value.end(), is_in_name);
    for (const std::string_view sign : {"=", ": ", "\":", "':", " "}) {
      if (!rest.starts_with(sign) || (sign == " " && !name.starts_with("--"))) continue;
      const std::string_view given = setting_value(rest.substr(sign.size()));
      const bool signs_a_url = name == "sig" || name.ends_with("Signature");
      if (!given.empty() && !given.starts_with("--") && (signs_a_url || is_credential(name, given)))
        found.emplace_back(given);
    }
  }
}

}  // namespace

std::vector<std::string> credentials_inside(std::string_view value) {
  std::vector<std::string> found;
  add_passwords_of_urls(value, found);
  // A proxy or a database may be written `user:password@host`. An image's `name:tag@sha256:…` is not one.
  if (value.find("://") == kNone && value.find("@sha256:") == kNone)
    add_passwords_of_urls(std::string("://").append(value), found);
  add_named_settings(value, found);
  // A program that takes the URL apart prints the password decoded.
  for (std::size_t i = 0, written = found.size(); i < written; ++i) {
    if (std::string plain = percent_decoded(found[i]); plain != found[i]) found.push_back(std::move(plain));
  }
  return found;
}

bool holds_credential(std::string_view name, std::string_view value) {
  if (name == "PWD") return false;  // the shell's folder, unlike MYSQL_PWD
  return is_credential(name, value) || has_known_form(value) || !credentials_inside(value).empty();
}

}  // namespace ratchet::job
