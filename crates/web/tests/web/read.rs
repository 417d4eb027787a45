use std::io::Write;
use std::time::Duration;

use ados_testkit::model_server::Response;
use ados_testkit::site::Site;
use ados_web::{Document, Error, Result, paginate};
use flate2::write::GzEncoder;

use crate::{PATIENCE, html, visiting};

fn read(response: Response) -> Result<Document> {
    let site = Site::start(move |_| response.clone());
    visiting(&site.url("/docs/start"), PATIENCE, |web, url| web.read(url))
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn the_main_content_is_kept_with_its_code_and_links() {
    let page = r##"<title> Pools </title><nav>Home</nav><p>Subscribe</p><main>
        <h1>Pools<a href="#pools">¶</a></h1><script>track()</script><p hidden>Unseen</p>
        <p>Call <code>open_pool</code>, as <a href="https://example.org/a_(b)">this</a> says.</p>
        <div class="highlight-python"><div><pre><span class="linenos">1</span><span>if</span> a &lt; b:<br>    say("```")
</pre><button>Copy</button></div></div><aside>Mind the size.</aside><ul><li><a href="next">Next</a></ul></main>"##;
    let Document { url, title, text } = read(html(page)).unwrap();
    let expected = format!(
        "# Pools\n\nCall `open_pool`, as [this](https://example.org/a_%28b%29) says.\n\n\
         ````python\nif a < b:\n    say(\"```\")\n````\n\nMind the size.\n\n- [Next]({})",
        url.join("next").unwrap()
    );
    assert_eq!((title.as_deref(), text), (Some("Pools"), expected));
}

#[test]
fn a_page_that_marks_no_content_loses_only_its_frame() {
    let page = "<header>Site</header><div class='sidebar'>Links</div>\
                <article><header>Ann</header>One</article><article>Two</article><footer>Legal</footer>";
    assert_eq!(read(html(page)).unwrap().text, "Ann\n\nOne\n\nTwo");
}

#[test]
fn any_declared_encoding_is_read() {
    let equiv =
        b"<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'>\x93\xfa\x96\x7b";
    let cases: [(&str, &[u8], &str); 8] = [
        ("text/html; charset=\"ISO-8859-1\"", b"<meta charset=utf-8>caf\xe9", "café"),
        ("text/html", b"<!-- <meta charset=gbk> --><meta charset='windows-1251'>\xe4\xe0", "да"),
        ("text/html", equiv, "日本"),
        ("text/html; charset=latin1", b"\xff\xfe\xe9\x00", "é"),
        ("text/html", "<meta charset=utf-16>é".as_bytes(), "é"),
        ("text/plain; charset=gbk", b"<b>\xd6\xd0\r\n", "<b>中\n"),
        ("application/json", "\u{feff}{\"a_b\": \"é\"}".as_bytes(), "{\"a_b\": \"é\"}"),
        ("", b"<!DOCTYPE html><p>bare", "bare"),
    ];
    for (content_type, body, expected) in cases {
        assert_eq!(read(Response::page(content_type, body)).unwrap().text, expected);
    }
}

#[test]
fn size_is_counted_after_decompression() {
    let packed = |body: Vec<u8>| read(html(body).header("content-encoding", "gzip"));
    assert_eq!(packed(gzipped(b"<p>small")).unwrap().text, "small");
    assert!(matches!(packed(gzipped(&[b'a'; 1 << 16]).repeat(5000)), Err(Error::TooLarge)));
    assert!(matches!(read(html(vec![b'a'; 9 << 20])), Err(Error::TooLarge)));
}

#[test]
fn what_cannot_be_read_is_named() {
    for (response, why) in [
        (Response::raw(404, ""), "answered 404 Not Found"),
        (Response::page("application/pdf", "%PDF"), "application/pdf, which is not text"),
        (Response::page("application/zip", "PK\0"), "application/zip"),
        (Response::redirect("/again"), "redirects more than 10 times"),
        (Response::redirect("file:///notes.txt"), "only http and https"),
        (html("<b>".repeat(600)), "nested too deeply"),
    ] {
        let error = read(response).unwrap_err();
        assert!(error.to_string().contains(why) && error.hint().is_some(), "{error}");
    }
    assert_eq!(read(html("<div>".repeat(500) + "deep")).unwrap().text, "deep");
}

#[test]
fn a_server_that_stalls_is_given_up() {
    for response in [Response::Silence, Response::Stall("the start".into())] {
        let site = Site::start(move |_| response.clone());
        let read = visiting(&site.url("/"), Duration::from_millis(300), |web, url| web.read(url));
        assert!(matches!(read, Err(Error::OutOfTime)), "{read:?}");
    }
}

#[test]
fn each_redirect_meets_the_guard() {
    let other = Site::start(|_| html("private"));
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let away = format!("http://{host}:{}/", other.port);
        let site = Site::start(move |path| match path {
            "/" => Response::redirect("hop"),
            _ => Response::redirect(&away),
        });
        let read = visiting(&site.url("/"), PATIENCE, |web, url| web.read(url));
        assert!(matches!(read, Err(Error::Refused { .. })), "{read:?}");
        assert_eq!(site.requests()[1].path, "/hop");
    }
    assert!(other.requests().is_empty());
}

#[test]
fn pages_lose_nothing_and_keep_code_fenced() {
    let prose = format!("short\n{}\nend", "é".repeat(100));
    let pages = paginate(&prose, 31);
    assert!(pages.concat() == prose && pages.iter().all(|page| page.len() <= 32), "{pages:?}");
    let pages = paginate("```c\nint a;\nint b;\n```\nafter", 14);
    assert_eq!(pages, ["```c\nint a;\n```", "```c\nint b;\n```\n", "after"]);
    assert_eq!(paginate("", 10), [""]);
}
