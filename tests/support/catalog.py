"""Catalog files of a user's or a site's."""


def add_file(box, name, text, directory="home/.config"):
    return box.write(box.root / directory / f"cuenv/packages/{name}.toml", text)
