use crate::fixture::{BASES, CALLS, Fixture};

const APP: &str = r"<?php
namespace App;
use Lib\Data\{Store, Saves as Saver};
use function Lib\Data\helper;
class Cache extends Store {
    private ?Saver $backup;
    public function __construct(private Store $store) { parent::__construct(); }
    public function save() {
        $this->store->save();
        $this->backup?->save();
        $opened = \Lib\Data\Store::open();
        $opened->log('a');
        helper();
        return new Cache($opened);
    }
}
";
const STORE: &str = r"<?php
namespace Lib\Data;
interface Saves { public function save(); }
trait Logs { public function log($line) {} }
class Store implements Saves {
    use Logs;
    public function __construct() {}
    public static function open(): self { return new self(); }
    public function save() { $this->log('saved'); self::open(); }
}
function helper() {}
";

#[test]
fn resolves_namespaces_traits_and_typed_properties() {
    let project = Fixture::new(&[("App.php", APP), ("Store.php", STORE)]);
    project.has_edges(
        CALLS,
        "Lib.Data.Store.open constructs Lib.Data.Store.__construct
         Lib.Data.Store.save calls Lib.Data.Logs.log
         Lib.Data.Store.save calls Lib.Data.Store.open
         App.Cache.__construct calls Lib.Data.Store.__construct
         App.Cache.save calls Lib.Data.Store.save
         App.Cache.save calls Lib.Data.Saves.save
         App.Cache.save calls Lib.Data.Store.open
         App.Cache.save calls Lib.Data.Logs.log
         App.Cache.save calls Lib.Data.helper
         App.Cache.save constructs App.Cache.__construct",
    );
    project.has_edges(
        BASES,
        "Lib.Data.Store implements Lib.Data.Saves
         Lib.Data.Store inherits Lib.Data.Logs
         App.Cache inherits Lib.Data.Store",
    );
    project.declares(
        "App.php",
        "module App, class App.Cache, field App.Cache.backup, constructor App.Cache.__construct,
         field App.Cache.store, method App.Cache.save",
    );
}
