use std::fs;
use std::net::UdpSocket;
use std::time::Duration;

use ados_testkit::model_server::Response;
use ados_testkit::require;
use ados_testkit::site::Site;
use ados_web::{Check, Error};

use crate::{PATIENCE, html, visiting};

/// The report of a project whose `public` folder is served. `/silent` never answers.
fn check(files: &[(&str, &str)], time: Duration) -> String {
    let project = tempfile::tempdir().unwrap();
    let cwd = &project.path().canonicalize().unwrap();
    for (name, text) in files {
        fs::create_dir_all(cwd.join(name).parent().unwrap()).unwrap();
        fs::write(cwd.join(name), text).unwrap();
    }
    let public = cwd.join("public");
    let site = Site::start(move |path| match (path, fs::read(public.join(&path[1..]))) {
        ("/", _) => html(fs::read(public.join("index.html")).unwrap()),
        ("/silent", _) => Response::Silence,
        (_, Ok(script)) => Response::page("text/javascript", script),
        (_, Err(_)) => Response::raw(404, ""),
    });
    let (wait, screenshot) = (Duration::from_millis(500), false);
    let report =
        visiting(&site.url("/"), time, |web, url| web.check(&Check { url, wait, screenshot, cwd }));
    report.unwrap().to_string()
}

#[test]
fn every_kind_of_problem_is_reported_at_its_place_in_the_project() {
    require!("chromium");
    let page = "<script src='gone.js'></script><script src='app.js?v=2'></script>
<script src='min.js'></script><script>alert('hello'); debugger; new Worker('work.js')
for (const _ of [1, 2]) console.error('%s left', 3, {id: 7}); console.warn('harmless')
console.error('half \\ud83d')
const late = Promise.reject('handled late'); setTimeout(() => late.catch(() => {}), 20)
</script><script>let let</script>";
    let app = "async function save() { throw new RangeError('full') }\nsave()\nnull.total";
    let map = r#"{"version": 3, "sources": ["../src/cart.ts"], "mappings": "AAAA,IAmBI"}"#;
    let report = check(
        &[
            ("public/index.html", page),
            ("index.html", "a namesake"),
            ("public/app.js", app),
            ("public/work.js", "throw new Error('in a worker')"),
            ("public/min.js", "0;0;mapped()\n//# sourceMappingURL=min.js.map"),
            ("public/min.js.map", map),
            ("src/cart.ts", ""),
        ],
        PATIENCE,
    );
    for expected in [
        "failed request: GET /gone.js: 404 Not Found\n    at public/index.html:1:",
        "uncaught exception: TypeError: Cannot read properties of null (reading 'total')\n    at public/app.js:3:6\n",
        "unhandled rejection: RangeError: full\n    at save (public/app.js:1:31)\n    at public/app.js:2:1\n",
        "ReferenceError: mapped is not defined\n    at src/cart.ts:20:5\n",
        "console error: 3 left {id: 7}\n    at public/index.html:3:33\n    (2 times)\n",
        "console error: half",
        "Error: in a worker\n    at public/work.js:1:7\n",
        "SyntaxError: let is disallowed as a lexically bound name\n    at public/index.html:6:",
        "web check failed: 8 problems",
    ] {
        assert!(report.contains(expected), "no `{expected}` in\n{report}");
    }
}

#[test]
fn a_stuck_page_says_where_it_is() {
    require!("chromium");
    let stuck = |page| check(&[("public/index.html", page)], Duration::from_secs(5));
    let report = stuck("<script>function spin() {\nfor (;;);\n}\nspin()</script>");
    assert!(report.contains("never yields\n    at spin (public/index.html:2:"), "{report}");
    let report = stuck("<script src='/silent'></script>");
    assert!(report.starts_with("stuck page: timed out waiting for /silent\n"), "{report}");
}

#[test]
fn a_rendered_page_reaches_nothing_that_is_not_allowed() {
    require!("chromium");
    let (other, udp) = (Site::start(|_| html("private")), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (away, port, udp_port) = (other.url("/"), other.port, udp.local_addr().unwrap().port());
    let page = format!(
        "<link rel=preconnect href='{away}'><img src='http://localhost:{port}/'><img src=/hop>
        <iframe src='{away}'></iframe><main></main><script>
        new WebSocket('ws://127.0.0.1:{port}/'); new Worker('/work.js'); open('{away}')
        const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp_port}'}}]}})
        call.createDataChannel(''); call.setLocalDescription()
        fetch('{away}', {{mode: 'no-cors'}}).catch(() => fetch('/own')).then(reply => reply.text())
          .then(text => document.querySelector('main').innerHTML = `<h2>${{text}}</h2>`)
        </script>"
    );
    let site = Site::start(move |path| match path {
        "/" => html(page.clone()),
        "/own" => html("Written by a script"),
        "/work.js" => Response::page("text/javascript", format!("fetch('{away}')")),
        _ => Response::redirect(&away),
    });
    let render = |path| visiting(&site.url(path), PATIENCE, |web, url| web.render(url));
    assert_eq!(render("/").unwrap().text, "## Written by a script");
    let moved = render("/moved");
    assert!(matches!(&moved, Err(Error::NotLoaded(why)) if why.contains("loopback")), "{moved:?}");
    assert!(site.requests().iter().any(|request| request.path == "/hop"));
    udp.set_nonblocking(true).unwrap();
    assert!(other.requests().is_empty() && udp.recv(&mut [0; 99]).is_err());
}
