mod algebra;
mod encodings;
mod formats;
mod model;
mod names;
mod stored;
mod trees;
