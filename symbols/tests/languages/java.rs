use crate::fixture::{BASES, CALLS, Fixture};

const MAIN: &str = r#"package app;
import static app.util.Text.pad;
import app.util.*;
class Base { Base(int size) {} int norm() { return 0; } }
class Main extends Base implements Text.Sink {
  Main() { super(1); }
  public void take(Point point) {
    pad("a");
    pad(1);
    point.next().norm();
    norm();
    var sink = new Text.Sink() {
      public void take(Point other) { other.norm(); }
    };
    new Main().take(point);
  }
}
"#;
const POINT: &str = "package app.util;
public record Point(int x, Point next) {
  public int norm() { return x; }
}
";
const TEXT: &str = r#"package app.util;
public class Text {
  public static String pad(String text) { return text; }
  public static String pad(int number) { return ""; }
  public interface Sink { void take(Point point); }
}
"#;

#[test]
fn resolves_imports_overloads_records_and_anonymous_classes() {
    let project = Fixture::new(&[
        ("app/Main.java", MAIN),
        ("app/util/Point.java", POINT),
        ("app/util/Text.java", TEXT),
    ]);
    project.has_edges(
        CALLS,
        "app.Main.Main constructs app.Base.Base
         app.Main.take calls app.util.Text.pad@app/util/Text.java:3
         app.Main.take calls app.util.Text.pad@app/util/Text.java:4
         app.Main.take calls app.util.Point.next
         app.Main.take calls app.util.Point.norm
         app.Main.take calls app.Base.norm
         app.Main.take.new.take calls app.util.Point.norm
         app.Main.take constructs app.Main.Main
         app.Main.take calls app.Main.take",
    );
    project.has_edges(
        BASES,
        "app.Main inherits app.Base
         app.Main implements app.util.Text.Sink
         app.Main.take.new implements app.util.Text.Sink",
    );
    project.declares(
        "app/Main.java",
        "module app, class app.Base, constructor app.Base.Base, method app.Base.norm,
         class app.Main, constructor app.Main.Main, method app.Main.take, class app.Main.take.new,
         method app.Main.take.new.take",
    );
}
