use crate::fixture::{BASES, CALLS, Fixture};

const MAIN: &str = r#"#include "shape.h"
struct Field { int area() { return 0; } };
class Square : public geo::Shape {
  Square() : Shape(4) { area(); }
};
using namespace geo;
void run(std::unique_ptr<Shape> owned, Box<Field> &box, std::vector<Field> fields) {
  owned->area();
  box.open()->area();
  Shape local(3);
  auto made = std::make_shared<geo::Shape>(5, 2);
  made->move(1, 2);
  for (auto &field : fields) field.area();
  geo::util::twice(2);
}
"#;
const SHAPE: &str = r#"#include "shape.h"
namespace geo {
Shape::Shape(int sides, int scale) { move(sides); }
int Shape::area() const { return util::twice(1); }
void Shape::move(int x) { this->move(x, 0); }
void Shape::move(int x, int y) {}
}
int geo::util::twice(int x) { return x; }
"#;
const SHAPE_HEADER: &str = "namespace geo {
class Shape {
 public:
  Shape(int sides, int scale = 1);
  virtual int area() const;
  void move(int x);
  void move(int x, int y);
};
template <typename T> class Box {
 public:
  T *open() { return item; }
  T *item;
};
namespace util { int twice(int x); }
}
";

#[test]
fn resolves_namespaces_members_out_of_line_and_templates() {
    let project =
        Fixture::new(&[("main.cpp", MAIN), ("shape.cc", SHAPE), ("shape.h", SHAPE_HEADER)]);
    project.has_edges(
        CALLS,
        "geo.Shape.Shape calls geo.Shape.move@shape.cc:5
         geo.Shape.area calls geo.util.twice@shape.cc:8
         geo.Shape.move calls geo.Shape.move@shape.cc:6
         Square.Square constructs geo.Shape.Shape@shape.cc:3
         Square.Square calls geo.Shape.area@shape.cc:4
         run calls geo.Shape.area@shape.cc:4
         run calls geo.Box.open
         run calls Field.area
         run constructs geo.Shape.Shape@shape.cc:3
         run calls geo.Shape.move@shape.cc:6
         run calls geo.util.twice@shape.cc:8",
    );
    project.has_edges(BASES, "Square inherits geo.Shape");
    project.declares(
        "shape.h",
        "module geo, class geo.Shape, constructor geo.Shape.Shape, method geo.Shape.area,
         method geo.Shape.move, method geo.Shape.move, class geo.Box, method geo.Box.open,
         field geo.Box.item, module geo.util, function geo.util.twice",
    );
}
