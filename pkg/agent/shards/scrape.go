package shards

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	maxReply = 128 << 20
	maxLine  = 1 << 20
	// maxClaimBytes bounds what is kept of a reply: the names of some 200,000 Applications.
	maxClaimBytes = 8 << 20
)

var (
	claimPrefix = []byte("argocd_app_info{")
	// metricLine is the start of a sample in the Prometheus text format.
	metricLine = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*(\{| [-+0-9NI])`)

	errHuge = fmt.Errorf("the reply is over the limit of %d MiB, or %d MiB of names", maxReply>>20, maxClaimBytes>>20)
)

// scraper goes straight to the Pod: through no proxy, and to no other address.
var scraper = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// reply is what one replica says.
type reply struct {
	claims sets.Set[types.NamespacedName]
	// skew is how far its clock is ahead of the agent's.
	skew time.Duration
}

// scrape reads /metrics. It must never call /healthz, which writes the replica's heartbeat.
func scrape(ctx context.Context, address string, timeout time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return reply{}, err
	}
	response, err := scraper.Do(request)
	if err != nil {
		return reply{}, describe(ctx, err, timeout)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reply{}, fmt.Errorf("the metrics port answered with status %d", response.StatusCode)
	}
	var r reply
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.skew = time.Until(date)
	}
	if r.claims, err = parseClaims(response.Body); err != nil {
		return reply{}, describe(ctx, err, timeout)
	}
	return r, nil
}

// describe drops the local port from a network error. It differs each time, and would make every
// failed scrape a change to report.
func describe(ctx context.Context, err error, timeout time.Duration) error {
	if ctx.Err() != nil {
		return fmt.Errorf("no complete reply within %s; a NetworkPolicy may block the metrics port, or the controller hangs", timeout)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("%w on the metrics port", syscall.ECONNREFUSED)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err
	}
	return err
}

// parseClaims streams a metrics reply and returns the Applications in argocd_app_info. A reply that
// is not whole, or is not metrics, is an error: taken as "no claims" it would be a false alarm.
func parseClaims(body io.Reader) (sets.Set[types.NamespacedName], error) {
	limited := &io.LimitedReader{R: body, N: maxReply}
	lines := bufio.NewReaderSize(limited, maxLine)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	claims, kept, samples := sets.New[types.NamespacedName](), 0, 0
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case limited.N == 0 || kept > maxClaimBytes:
			return nil, errHuge
		case errors.Is(err, io.EOF) && len(line) == 0 && samples > 0:
			return claims, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("the reply is garbled: it is empty or ends within a line")
		case errors.Is(err, bufio.ErrBufferFull):
			return nil, fmt.Errorf("the reply is garbled: a line is over %d MiB", maxLine>>20)
		case err != nil:
			return nil, err
		case line[0] == '#' || line[0] == '\n':
			continue
		case !metricLine.Match(line):
			return nil, errors.New("the reply is garbled: it is not in the Prometheus text format")
		}
		samples++
		if bytes.HasPrefix(line, claimPrefix) {
			name, ok := parseClaim(&parser, line)
			if !ok {
				return nil, errors.New("the reply is garbled: an argocd_app_info line names no Application")
			}
			claims.Insert(name)
			kept += len(name.Namespace) + len(name.Name)
		}
	}
}

func parseClaim(parser *expfmt.TextParser, line []byte) (name types.NamespacedName, ok bool) {
	families, err := parser.TextToMetricFamilies(bytes.NewReader(line))
	if err != nil {
		return name, false
	}
	for _, metric := range families["argocd_app_info"].GetMetric() {
		for _, label := range metric.GetLabel() {
			switch label.GetName() {
			case "namespace":
				name.Namespace = label.GetValue()
			case "name":
				name.Name = label.GetValue()
			}
		}
	}
	return name, name.Namespace != "" && name.Name != ""
}
