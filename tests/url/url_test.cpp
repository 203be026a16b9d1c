#include "url/url.hpp"

#include "support/catch.hpp"

using namespace ratchet;

TEST_CASE("a URL is split into its parts, as they were written") {
  const url::Parts whole = url::parse("http://me:pw@[::1]:80/a%20b/c/?x=1#top").value_or(url::Parts{});
  CHECK(whole.scheme == "http");
  CHECK(whole.user_info == "me:pw");
  CHECK(whole.host == "::1");
  CHECK(whole.port == "80");
  CHECK(whole.path == "/a%20b/c/");
  CHECK(whole.query == "x=1");
  CHECK(whole.fragment == "top");

  const url::Parts bare = url::parse("http://my_host").value_or(url::Parts{});
  CHECK(bare.host == "my_host");
  CHECK(bare.path.empty());
  CHECK_FALSE((bare.user_info || bare.port || bare.query || bare.fragment));
  for (const char* text : {"", "host:80", "//host", "http://", "http://host/a b"})
    CHECK_FALSE(url::parse(text));
}

TEST_CASE("a query is decoded, and a stray percent sign stays") {
  using Values = std::map<std::string, std::string>;
  CHECK(url::decode_query("").empty());
  CHECK(url::decode_query("a=1&flag&&a=x+y%2B%C3%A9%0D%0A&b=&c=%&d=e=f") ==
        Values{{"a", "x y+é\r\n"}, {"b", ""}, {"c", "%"}, {"d", "e=f"}});
}

TEST_CASE("encoding leaves no character that a URL gives a meaning") {
  CHECK(url::encode("").empty());
  CHECK(url::encode("a-b /?&=+%\n\xff") == "a-b%20%2F%3F%26%3D%2B%25%0A%FF");
  CHECK(url::of_file("/a b/?#%\xff/c.db") == "file:///a%20b/%3F%23%25%FF/c.db");
}
