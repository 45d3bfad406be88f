import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbook.core.remotes import pull_request_at, repo_at


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("github.com:Acme/Shop", "acme/shop"),
        ("work:/acme/shop.git/", "acme/shop"),
        ("ssh://git@host.example:2222/acme/shop.git", "acme/shop"),
        ("ssh://git@[::1]:2222/acme/shop.git", "acme/shop"),
        ("git://host.example/acme/shop.js.git", "acme/shop.js"),
        (" HTTPS://GitHub.com/ACME/Shop.GIT/\r\n", "acme/shop"),
        ("https://me:pw@host.example:8443/acme/shop?token=x#y", "acme/shop"),
        ("https://me:p@w/x@host.example/acme/shop", "acme/shop"),
        ("https://me:p#w@host.example/acme/shop", "acme/shop"),
        ("git@gitlab.com:acme/web/shop.git", "acme/web/shop"),
        ("https://git.sr.ht/~me/shop", "~me/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "acme/web/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "acme/web/shop"),
        ("https://acme.visualstudio.com/DefaultCollection/web/_git/shop", "acme/web/shop"),
        ("https://host.example/scm/acme/shop.git", "acme/shop"),
        ("/srv/git/acme/shop.git", ""),
        ("../acme/shop", ""),
        ("./a:b/acme/shop", ""),
        ("acme/shop", ""),
        ("file:///srv/acme/shop.git", ""),
        ("C:/git/acme/shop", ""),
        ("C:\\git\\acme\\shop", ""),
        ("\\\\server\\acme\\shop", ""),
        ("https://host.example/shop.git", ""),
        ("https://host.example/acme/../shop", ""),
        ("https://host.example/acme/\x1b[2J", ""),
        ("ext::ssh -i key host acme/shop", ""),
        ("", ""),
    ],
)
def test_an_address_gives_its_name(address, name):
    assert repo_at(address) == name


@pytest.mark.parametrize(
    ("address", "found"),
    [
        ("https://github.com/acme/shop/pull/7", ("acme/shop", 7)),
        ("https://github.com/acme/pull/pull/7/files", ("acme/pull", 7)),
        ("https://gitlab.com/acme/web/shop/-/merge_requests/7#note_1", ("acme/web/shop", 7)),
        ("https://codeberg.org/acme/shop/pulls/7", ("acme/shop", 7)),
        ("https://bitbucket.org/acme/shop/pull-requests/7", ("acme/shop", 7)),
        ("https://host.example/projects/ACME/repos/shop/pull-requests/7", ("acme/shop", 7)),
        ("https://dev.azure.com/acme/web/_git/shop/pullrequest/7", ("acme/web/shop", 7)),
        ("https://github.com/acme/shop/issues/7", None),
        ("https://github.com/pull/7", None),
    ],
)
def test_a_page_gives_its_pull_request(address, found):
    assert pull_request_at(address) == found


@given(
    st.sampled_from(
        [
            "https://{}@host.example/acme/shop.git",
            "https://me:{}@host.example/acme/shop/pull/7",
            "https://host.example/acme/shop?token={}",
            "https://me@host.example/acme/shop#{}",
            "me:{}@host.example:acme/shop",
            "host.example:acme/shop?token={}",
        ]
    ),
    st.lists(
        st.sampled_from(["secret", "/secret/secret", "/pull/7", "://", *"@:/?#% "]), max_size=7
    ),
)
def test_no_part_of_a_password_or_token_is_in_a_name(form, parts):
    address = form.format("".join(parts))
    assert "secret" not in f"{repo_at(address)} {pull_request_at(address)}"
