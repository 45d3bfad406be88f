"""Gives names back as they are. `redacted_book` hides them before an analysis sees them."""


class Names:
    def project(self, name: str) -> str:
        return name

    branch = path = title = project
