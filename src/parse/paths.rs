//! Workspace paths as strings: relative, separated by `/`, with `""` for the top.

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// The file name's part after its last dot, or `""`.
pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The directories that hold `path`, nearest first and ending with the top.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |directory| (!directory.is_empty()).then(|| parent(directory)))
}

pub fn child(directory: &str, name: &str) -> String {
    if directory.is_empty() || name.is_empty() {
        [directory, name].concat()
    } else {
        format!("{directory}/{name}")
    }
}

/// Follows `relative` from `directory`. `None` when it is absolute or climbs above the top.
pub fn join(directory: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut joined = directory.to_owned();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if joined.is_empty() => return None,
            ".." => joined.truncate(parent(&joined).len()),
            _ => joined = child(&joined, part),
        }
    }
    Some(joined)
}

/// The rest of `path` below `directory`.
pub fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    if directory.is_empty() { Some(path) } else { path.strip_prefix(directory)?.strip_prefix('/') }
}

/// How many leading directories two paths share.
pub fn shared_depth(left: &str, right: &str) -> usize {
    left.split('/').zip(right.split('/')).take_while(|(left, right)| left == right).count()
}
