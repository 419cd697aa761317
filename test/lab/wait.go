package lab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

// Timeout bounds every wait. It is generous: a wait ends as soon as its condition holds.
const Timeout = 3 * time.Minute

// Wait polls check until it returns nil. After Timeout, or when ctx ends, it returns check's last error.
func Wait(ctx context.Context, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		case <-time.After(pause):
		}
	}
}

// Eventually fails the test unless check comes to return nil.
func Eventually(tb testing.TB, what string, check func() error) {
	tb.Helper()
	if err := Wait(tb.Context(), what, check); err != nil {
		tb.Fatal(err)
	}
}

// Consistently fails the test if check returns an error at any time during the period.
func Consistently(tb testing.TB, what string, period time.Duration, check func() error) {
	tb.Helper()
	for end := time.Now().Add(period); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err != nil {
			tb.Fatalf("%s did not last: %v", what, err)
		}
		if time.Now().After(end) {
			return
		}
	}
}

// Quiet fails the test unless a whole period comes in which a program stays silent. Each try begins
// with provoke, which may be nil, and ends with noise. So what is left of earlier work only costs a
// try, while a poll or an answer to provoke spoils them all.
func Quiet(tb testing.TB, period time.Duration, provoke func(), noise func(since time.Time) error) {
	tb.Helper()
	Eventually(tb, period.String()+" of silence", func() error {
		since := time.Now()
		if provoke != nil {
			provoke()
		}
		time.Sleep(period)
		return noise(since)
	})
}

// HTTPGet returns the body at a URL, or an error unless the answer is 200.
func HTTPGet(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
