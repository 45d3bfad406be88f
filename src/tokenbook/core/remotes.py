"""A repository's name, `owner/name`, from its address. Nothing else of an address is ever kept."""

_LONGEST_NAME = 400
_SIGNS = "-_.~+%"
_PULL_REQUEST_WORDS = ("pull", "pulls", "merge_requests", "pull-requests", "pullrequest")


def repo_name(path: str) -> str:
    """In lower case, with any subgroups. Empty if it is not of the form `owner/name`."""
    names = path.strip().lower().strip("/").removesuffix(".git").strip("/").split("/")
    is_plain = all(sign.isalnum() or sign in _SIGNS for name in names for sign in name)
    if len(path) > _LONGEST_NAME or len(names) < 2 or not is_plain:
        return ""
    return "/".join(names) if all(name.strip(".") for name in names) else ""


def repo_at(address: str) -> str:
    """From a remote's address. Empty for a folder on a disk."""
    return _named(*_host_and_path(address))


def pull_request_at(address: str) -> tuple[str, int] | None:
    """The repository and the number, from the address of a pull request's page."""
    host, path = _host_and_path(address)
    names = path.split("/")
    for n in range(len(names) - 2, 1, -1):
        number = names[n + 1]
        if names[n] in _PULL_REQUEST_WORDS and number.isdecimal() and len(number) < 10:
            above = names[: n - 1] if names[n - 1] == "-" else names[:n]  # GitLab
            if above[0] == "projects" and above[2:3] == ["repos"]:  # Bitbucket Data Center
                above = above[1::2]
            repo = _named(host, "/".join(above))
            return (repo, int(number)) if repo else None
    return None


def _host_and_path(address: str) -> tuple[str, str]:
    address = address.strip().lower()
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        rest = address
    if scheme.endswith("file") or (not is_url and "/" in address.partition(":")[0]):
        return "", ""
    # A password that was not escaped may hold any sign, so all before the last `@` goes.
    user, _, rest = rest.rpartition("@")
    if any(sign in user.partition("/")[2] for sign in "?#"):
        return "", ""  # that `@` may lie within a token in the query
    host, _, path = rest.partition("?")[0].partition("#")[0].partition("/" if is_url else ":")
    return (host, path.strip("/")) if len(host) > 1 else ("", "")  # one letter is a drive


def _named(host: str, path: str) -> str:
    """Some hosts put words in an address that their other kind of address lacks."""
    names = [name for name in path.split("/") if name != "_git"]
    if host.endswith(("dev.azure.com", ".visualstudio.com")):
        if names[:1] == ["v3"]:
            del names[0]
        elif host.endswith(".visualstudio.com"):
            names = [host.partition(".")[0], *(one for one in names if one != "defaultcollection")]
    elif len(names) == 3 and names[0] == "scm":  # Bitbucket Data Center
        del names[0]
    return repo_name("/".join(names))
