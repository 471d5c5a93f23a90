use crate::fixture::{BASES, CALLS, Fixture};

const STORE: &str = r#"package store
import "os"
type Closer interface { Close() error }
type Base struct{}
func (b *Base) Ping() {}
type Store struct { Base; file *os.File }
func Open() (*Store, error) { return &Store{}, nil }
"#;
const CLOSE: &str = "package store
func (s *Store) Close() error { return s.file.Close() }
";
const MAIN: &str = r#"package main
import "example.com/shop/store"
func Open() {}
func table() { for _, row := range []struct{ a, b *store.Store }{} { row.b.Close() } }
func main() {
    s, _ := store.Open()
    s.Ping()
    for _, c := range []store.Closer{s} { c.Close() }
}
"#;

#[test]
fn resolves_packages_receivers_and_embedding() {
    let project = Fixture::new(&[
        ("go.mod", "module example.com/shop\n"),
        ("main.go", MAIN),
        ("store/close.go", CLOSE),
        ("store/store.go", STORE),
    ]);
    project.declares(
        "store/store.go",
        "interface Closer, method Closer.Close, struct Base, method Base.Ping, struct Store,
         field Store.Base, field Store.file, function Open",
    );
    project.has_edges(
        CALLS,
        "Open constructs Store
         main calls Open@store/store.go:7
         table calls Store.Close
         main calls Base.Ping
         main calls Closer.Close",
    );
    project.is_used_by("Closer", BASES, "Store");
    project.is_used_by("Base", BASES, "Store");
}
