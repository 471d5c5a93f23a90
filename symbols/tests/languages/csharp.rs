use crate::fixture::{BASES, CALLS, Fixture};

const STORE: &str = "namespace Shop;
public interface IStore { }
public class Base { }
public partial class Store : Base, IStore {
    System.IO.Stream stream;
    public void Close() => stream.Close();
    public void Put(int number) { }
    public void Put(string text) { Flush(); }
}
";
const MORE: &str = "namespace Shop {
    partial class Store { public Store(int size) { } void Flush() { } }
    static class Extensions { public static Store Twice(this IStore store) => new(2); }
}
";
const MAIN: &str = r#"using Shop;
class Program {
    void Numbers() { var store = new Store(1); store.Put(1); }
    void Texts(Store store) { store.Twice()?.Put("a"); }
}
"#;

#[test]
fn resolves_overloads_partial_classes_and_extensions() {
    let project = Fixture::new(&[("Main.cs", MAIN), ("More.cs", MORE), ("Store.cs", STORE)]);
    project.declares(
        "Store.cs",
        "module Shop, interface Shop.IStore, class Shop.Base, class Shop.Store,
         field Shop.Store.stream, method Shop.Store.Close, method Shop.Store.Put,
         method Shop.Store.Put",
    );
    project.has_edges(
        CALLS,
        "Shop.Store.Put calls Shop.Store.Flush
         Shop.Extensions.Twice constructs Shop.Store.Store
         Program.Numbers constructs Shop.Store.Store
         Program.Numbers calls Shop.Store.Put@Store.cs:7
         Program.Texts calls Shop.Extensions.Twice
         Program.Texts calls Shop.Store.Put@Store.cs:8",
    );
    project.has_edges(BASES, "Shop.Store inherits Shop.Base\nShop.Store implements Shop.IStore");
}
