mod algebra;
mod model;
mod names;
mod stored;
mod trees;
