mod agreement;
mod audit;
mod bits;
mod costs;
mod random;
mod stored;
