// This program places an order on examples/shop.html, through a shared broker over TLS.
//
//	go run . URL
//
// It reads BROWSERD_ADDRESS and BROWSERD_TOKEN, and BROWSERD_TLS_CA if the broker's certificate is
// not from a public authority. docs/api.md says how to generate the package browserd/v1.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	api "example.com/order/browserd/v1"
)

const session = "from-go"

func connect() (*grpc.ClientConn, error) {
	tls := credentials.NewTLS(nil)
	if file := os.Getenv("BROWSERD_TLS_CA"); file != "" {
		var err error
		if tls, err = credentials.NewClientTLSFromFile(file, ""); err != nil {
			return nil, err
		}
	}
	// Dial works in every version of grpc-go. From 1.63 on, NewClient does too.
	return grpc.Dial(os.Getenv("BROWSERD_ADDRESS"), grpc.WithTransportCredentials(tls))
}

// target names the element of the snapshot that has this name, by its number.
func target(snapshot *api.Snapshot, name string) *api.Target {
	for _, element := range snapshot.Elements {
		if element.Name == name {
			return &api.Target{By: &api.Target_Number{Number: element.Number}}
		}
	}
	// The broker refuses a step that has no target.
	return nil
}

func order(ctx context.Context, browser api.BrowserServiceClient, page *api.Snapshot) error {
	customer := &api.TextEntry{Target: target(page, "Customer"), Text: "Ivy Quinn"}
	delivery := &api.Select{Target: target(page, "Delivery"), Labels: []string{"Courier"}}
	submit := &api.Click{Place: &api.Click_Target{Target: target(page, "Place order")}}
	reply, err := browser.Act(ctx, &api.ActRequest{Session: session, Steps: []*api.Step{
		{Verb: &api.Step_Fill{Fill: customer}},
		{Verb: &api.Step_Select{Select: delivery}},
		{Verb: &api.Step_Click{Click: submit}},
	}})
	if err != nil {
		return err
	}
	fmt.Println(reply.Text)
	return nil
}

func run(url string) error {
	connection, err := connect()
	if err != nil {
		return err
	}
	defer connection.Close()
	browser := api.NewBrowserServiceClient(connection)

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx,
		"authorization", "Bearer "+os.Getenv("BROWSERD_TOKEN"),
		"browserd-session", session)

	started, err := browser.StartSession(ctx, &api.StartSessionRequest{Session: session, Url: url})
	if err != nil {
		return err
	}
	// The session is ended even if the order fails.
	orderErr := order(ctx, browser, started.Snapshot)
	_, err = browser.EndSession(ctx, &api.EndSessionRequest{Session: session})
	if orderErr != nil {
		return orderErr
	}
	return err
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run . URL")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
