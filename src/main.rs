/// Cheaper than the system's allocator, and it gives back more of what evicted conversations held.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    warmgate::main()
}
