mod chain;
mod routes;
mod tools;
