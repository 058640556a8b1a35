mod chain;
mod evidence;
mod routes;
mod tools;
