use tgrepd_symbols::EdgeKind;

use crate::fixture::{BASES, CALLS, Fixture};

const STORE: &str = r#"import io
class Base:
    def __init__(self): pass
    def ping(self): pass
class Store(Base):
    def __init__(self):
        super().__init__()
        self.file = io.StringIO()
        self.base = Base()
    def close(self):
        self.file.close()
        self.base.ping()
class Plain(Base): pass
def open_all() -> "list[Store]": return []
"#;
const MAIN: &str = "import shop
from shop.store import open_all, Plain
def close(): pass
def main():
    shop.Shelf().ping()
    for store in open_all():
        store.close()
def plain(): return Plain()
def unknown(thing): thing.close()
";

#[test]
fn resolves_packages_fields_and_annotations() {
    let project = Fixture::new(&[
        ("main.py", MAIN),
        ("src/shop/__init__.py", "from .store import Store as Shelf\n"),
        ("src/shop/store.py", STORE),
    ]);
    project.declares(
        "src/shop/store.py",
        "class Base, constructor Base.__init__, method Base.ping, class Store,
         constructor Store.__init__, field Store.file, field Store.base, method Store.close,
         class Plain, function open_all",
    );
    project.has_edges(
        CALLS,
        "Store.__init__ calls Base.__init__
         Store.__init__ constructs Base.__init__
         Store.close calls Base.ping
         main constructs Store.__init__
         main calls Base.ping
         main calls open_all
         main calls Store.close
         plain constructs Plain",
    );
    project.has_edges(BASES, "Store inherits Base\nPlain inherits Base");
    project.is_used_by("Store", &[EdgeKind::Constructs], "main");
    project.is_used_by("src/shop/store.py", &[EdgeKind::Imports], "main.py, src/shop/__init__.py");
}
