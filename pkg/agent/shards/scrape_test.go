package shards

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const goodReply = `# HELP argocd_app_info Information about application.
# TYPE argocd_app_info gauge
argocd_app_info{dest_namespace="x",name="shop",namespace="argocd",repo="a\",name=\"decoy"} 1
argocd_app_info{name="bank",namespace="team"} 1
argocd_app_labels{name="other",namespace="argocd"} 1
go_goroutines 42
`

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestScrapeReadsClaimsAndTheClock(t *testing.T) {
	r, err := scrape(t.Context(), serve(t, func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, "/metrics", request.URL.Path)
		w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		text(goodReply)(w, request)
	}), time.Minute)
	require.NoError(t, err)
	assert.Equal(t, sets.New(types.NamespacedName{Namespace: "argocd", Name: "shop"}, types.NamespacedName{Namespace: "team", Name: "bank"}), r.claims)
	assert.InDelta(t, time.Hour, r.skew, float64(2*time.Minute))
}

func TestScrapeRefusesBadReplies(t *testing.T) {
	endless := func(line func(n int) string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for n, err := 0, error(nil); err == nil; n++ {
				_, err = io.WriteString(w, line(n))
			}
		}
	}
	long := strings.Repeat("x", 100_000)
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		cause   string
	}{
		"empty":         {text(""), "garbled"},
		"a web page":    {text("<html>\n</html>\n"), "garbled"},
		"prose":         {text("service unavailable\n"), "garbled"},
		"cut in a line": {text(goodReply[:len(goodReply)-2]), "garbled"},
		"bad labels":    {text("argocd_app_info{name=shop} 1\n"), "garbled"},
		"no name":       {text("argocd_app_info{namespace=\"a\"} 1\n"), "garbled"},
		"endless line":  {endless(func(int) string { return long }), "a line is over"},
		"endless reply": {endless(func(int) string { return "# " + long + "\n" }), "over the limit"},
		"endless names": {endless(func(n int) string { return fmt.Sprintf("argocd_app_info{namespace=\"a\",name=\"%d%s\"} 1\n", n, long) }), "over the limit"},
		"an error":      {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, "status 403"},
		"a redirect":    {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/healthz", http.StatusFound) }, "status 302"},
		"cut between lines": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "9999")
			text(goodReply)(w, r)
		}, "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := scrape(t.Context(), serve(t, tc.handler), time.Minute)
			assert.ErrorContains(t, err, tc.cause)
		})
	}
}

func TestScrapeTellsSlowFromRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	address := server.Listener.Addr().String()
	_, err := scrape(t.Context(), address, 50*time.Millisecond)
	require.ErrorContains(t, err, "no complete reply within 50ms")
	server.Close()
	_, err = scrape(t.Context(), address, time.Minute)
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
}

func FuzzParseClaims(f *testing.F) {
	f.Add([]byte(goodReply))
	f.Add([]byte("argocd_app_info{\"name\"=\"a\",namespace=\"\\\n"))
	f.Add([]byte("argocd_app_info{\"other\",name=\"a\",namespace=\"b\"} NaN\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		claims, err := parseClaims(bytes.NewReader(body))
		if err == nil {
			require.LessOrEqual(t, len(claims), bytes.Count(body, claimPrefix))
			require.True(t, bytes.HasSuffix(body, []byte("\n")))
		}
	})
}
